// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <Kokkos_Core.hpp>
#include <chrono>
#include <memory>
#include <sycl/sycl.hpp>
#include <tether/backend.hpp>
#include <tuple>
#include <vector>

namespace tether {

namespace detail::sycl_backend {

struct Pool;

/// An event recorded on one queue has one point. A mark, which covers all work submitted so far,
/// has one point for each busy queue.
struct Event {
  std::vector<sycl::event> points;
  /// Only a timed event has one.
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
  /// True for a mark that omits Kokkos's own queues, because Kokkos's list of them was locked.
  bool lacks_kokkos_queues = false;
};

}  // namespace detail::sycl_backend

template <>
class detail::Opaque<sycl::event> {
 public:
  explicit Opaque(const sycl::event& event) : m_event{{event}, nullptr} {}
  void* handle() noexcept { return &m_event; }
  static sycl::event native(void* handle) {
    return static_cast<sycl_backend::Event*>(handle)->points.front();
  }

 private:
  sycl_backend::Event m_event;
};

/// The back end for SYCL devices. Each SYCL context on a device gets its own device number. If
/// Kokkos was built without SYCL, Instance::space() and the memory spaces are not available for it.
struct Sycl {
  using native_stream = sycl::queue;
  using native_event = sycl::event;
  using native_pool = detail::sycl_backend::Pool*;

  static constexpr const char* name = "Sycl";

  /// Throws Error for an out-of-order queue.
  static detail::StreamClass classify(const native_stream& queue);
  /// Throws Error if there is no device.
  static std::unique_ptr<detail::Driver> make_driver();

#ifdef KOKKOS_ENABLE_SYCL
  using execution_space = Kokkos::SYCL;
  using pinned_execution_space = Kokkos::SYCLHostUSMSpace::execution_space;
  using kokkos_spaces =
      std::tuple<Kokkos::SYCLDeviceUSMSpace, Kokkos::SYCLHostUSMSpace, Kokkos::SYCLSharedUSMSpace>;

  static execution_space space_of(detail::InstanceBase& instance);
  static detail::InstanceBase* instance_of(const execution_space& space) noexcept;
  static detail::Ref<detail::InstanceBase> borrow_space(detail::RuntimeBase& runtime,
                                                        const execution_space& space,
                                                        const detail::Where& where);
  static detail::Placement placement_of(const execution_space& space);
#else
  using execution_space = detail::NoExecutionSpace;
#endif
};

#ifdef KOKKOS_ENABLE_SYCL
template <>
struct detail::BackendOf<Kokkos::SYCL> {
  using type = Sycl;
};
#endif

}  // namespace tether
