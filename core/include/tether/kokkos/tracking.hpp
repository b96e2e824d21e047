// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <tether/kokkos/version.hpp>

namespace tether::detail::kokkos {

/// Turns reference counting of View copies on or off, for this thread and this scope.
class Tracking {
  using Record = Kokkos::Impl::SharedAllocationRecord<void, void>;

 public:
  explicit Tracking(bool on) noexcept { set(on); }
  ~Tracking() { set(m_before); }
  Tracking(const Tracking&) = delete;
  Tracking& operator=(const Tracking&) = delete;

  /// False while Kokkos or a host queue makes the copy of a functor that a kernel will run.
  static bool is_on() noexcept { return Record::tracking_enabled() != 0; }

 private:
  static void set(bool on) noexcept { on ? Record::tracking_enable() : Record::tracking_disable(); }

  bool m_before = is_on();
};

}  // namespace tether::detail::kokkos
