#include "gate.hpp"

#include <gtest/gtest.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace tether::test {

struct Gate::State {
  std::mutex mutex;
  std::condition_variable changed;
  bool open = false;
  bool timed_out = false;
};

Gate::Gate(Rig& rig, void* stream) : m_state(std::make_shared<State>()) {
  rig.callback(stream, [state = m_state] {
    std::unique_lock lock(state->mutex);
    if (!state->changed.wait_for(lock, std::chrono::seconds(4), [&] { return state->open; })) {
      state->timed_out = true;
    }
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
