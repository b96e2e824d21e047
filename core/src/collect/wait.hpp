// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <optional>

#include "collect/collector.hpp"

namespace tether::detail {

/// The one way in which Tether waits for dropped objects. It polls, because no driver can wait for
/// the first of several events, and any one of them may be behind a kernel that never ends.
class Wait {
 public:
  enum Patience : std::uint8_t { until_done, until_overdue };

  /// With a `label`, the wait is logged and shown to Kokkos Tools. With a `cause`, the error
  /// handler hears of it once it is overdue. Both must be literals.
  explicit Wait(Collector& collector, const char* label = nullptr,
                const char* cause = nullptr) noexcept
      : m_collector(collector), m_label(label), m_cause(cause) {}

  /// Collects, and from the second call on pauses first. False if waiting longer cannot help.
  bool poll(StreamState* stream = nullptr);
  /// Waits for all work submitted so far, and collects only memory, so it runs no user code.
  /// False if it gave up, or if a capture or finalize came between.
  bool for_all_work(Patience patience = until_done);
  /// Waits for all work and collects everything, again and again while that drops more objects.
  void drain();
  bool overdue() const noexcept { return m_overdue; }

 private:
  void pause();

  Collector& m_collector;
  const char* m_label;
  const char* m_cause;
  bool m_polled = false;
  bool m_overdue = false;
  std::optional<Clock::time_point> m_start;
  std::optional<WaitLog::Scope> m_logged;
};

}  // namespace tether::detail
