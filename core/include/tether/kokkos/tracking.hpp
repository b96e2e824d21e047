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

 private:
  static void set(bool on) noexcept { on ? Record::tracking_enable() : Record::tracking_disable(); }

  bool m_before = Record::tracking_enabled() != 0;
};

}  // namespace tether::detail::kokkos
