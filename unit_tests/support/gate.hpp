// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <memory>
#include <thread>

#include "native_api.hpp"

namespace tether::test {

/// Holds a stream, so that the work behind it really is in flight. If something waits for that
/// work, the gate times out and fails the test.
class Gate {
 public:
  Gate(NativeApi& api, AnyStream stream);
  ~Gate();
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  /// Returns once the stream has passed the gate, if it had reached it.
  void open();

 private:
  struct State;
  std::shared_ptr<State> m_state;
};

/// Gives work that is wrongly not behind a gate the time to show it.
template <class Event>
bool stays_pending(const Event& event) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  while (!event.done() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  return !event.done();
}

}  // namespace tether::test
