// SPDX-License-Identifier: Apache-2.0
#include "gate.hpp"

#include <gtest/gtest.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>

namespace tether::test {

struct Gate::State {
  std::mutex mutex;
  std::condition_variable changed;
  bool open = false;
  bool timed_out = false;
};

namespace {

/// Under compute-sanitizer, destroying a stream waits for its work.
const bool g_may_yield = std::getenv("GATES_MAY_YIELD") != nullptr;

}  // namespace

Gate::Gate(NativeApi& api, AnyStream stream) : m_state(std::make_shared<State>()) {
  api.callback(stream, [state = m_state] {
    std::unique_lock lock(state->mutex);
    const std::chrono::milliseconds patience(g_may_yield ? 500 : 4000);
    const bool opened = state->changed.wait_for(lock, patience, [&] { return state->open; });
    state->timed_out = !opened && !g_may_yield;
  });
}

Gate::~Gate() {
  open();
  const std::lock_guard lock(m_state->mutex);
  EXPECT_FALSE(m_state->timed_out) << "something waited for work behind a gate";
}

void Gate::open() {
  const std::lock_guard lock(m_state->mutex);
  m_state->open = true;
  m_state->changed.notify_all();
}

}  // namespace tether::test
