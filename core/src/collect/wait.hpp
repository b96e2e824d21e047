#pragma once

#include <optional>

#include "collect/collector.hpp"

namespace tether::detail {

/// One wait for dropped objects. It polls: no driver waits for the first of several events, and
/// any one of them may be behind a kernel that never ends. On the host, a finished mark ends the
/// pause early.
class Wait {
 public:
  /// If the wait grows long, the error handler hears `cause`. Both must be literals.
  Wait(DeviceContext& devices, Collector& collector, const char* label,
       const char* cause = nullptr) noexcept
      : m_devices(devices), m_collector(collector), m_label(label), m_cause(cause) {}

  /// For a caller that logs a longer wait itself.
  Wait& as_part_of_logged_wait() noexcept {
    m_logs = false;
    return *this;
  }

  /// Collects; from the second call on, after a pause. False if waiting longer cannot help.
  bool step(StreamState* stream = nullptr);
  /// Waits for all work submitted so far. False if a guard or finalize came between.
  bool all_work();
  /// The same, again while that drops more.
  void drain();

 private:
  void pause();

  DeviceContext& m_devices;
  Collector& m_collector;
  const char* m_label;
  const char* m_cause;
  bool m_polled = false;
  bool m_logs = true;
  std::optional<Clock::time_point> m_start;
  std::optional<WaitLog::Scope> m_logged;
};

}  // namespace tether::detail
