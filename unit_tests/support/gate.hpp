#pragma once

#include <memory>

#include "rig.hpp"

namespace tether::test {

/// Holds a stream, so that the work behind it really is in flight. If something waits for that
/// work, the gate times out and fails the test.
class Gate {
 public:
  Gate(Rig& rig, void* stream);
  ~Gate();
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  /// Returns once the stream has passed the gate, if it had reached it.
  void open();

 private:
  struct State;
  std::shared_ptr<State> m_state;
};

}  // namespace tether::test
