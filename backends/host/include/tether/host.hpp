// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <memory>
#include <tether/backend.hpp>
#include <tether/host/space.hpp>
#include <tuple>
#include <utility>

namespace tether {

/// The back end without a GPU. A stream is an in-order queue with a worker thread. Work on the
/// null stream runs at once, on the caller.
struct Host {
  using native_stream = host::Queue*;
  using native_event = host::Event*;
  using native_pool = host::Pool*;

  using execution_space = HostExecutionSpace;
  using pinned_execution_space = HostExecutionSpace;
  using kokkos_spaces = std::tuple<Kokkos::HostSpace, Kokkos::HostSpace, Kokkos::HostSpace>;

  static constexpr const char* name = "Host";

  // The host's counterparts of cudaStreamCreate and related calls. Any thread may call these.

  /// Creates a stream that the caller owns, whose kernels run on `threads` threads. Throws Error
  /// unless `threads` is 1 or, if Kokkos has OpenMP, from 1 to 512.
  static native_stream create_stream(int threads = 1);
  /// Returns at once; queued work still runs. Throws Error unless the stream is alive.
  static void destroy_stream(native_stream stream);
  /// Queues `function`, or on the null stream runs it at once. Like a stream callback, `function`
  /// may destroy handles but must not call Tether otherwise. Waits only while the queue is full.
  /// Throws Error if the stream has been destroyed.
  static void launch(native_stream stream, std::function<void()> function);
  /// Waits for the stream's work, and rethrows the first exception that the work has thrown since
  /// the previous synchronize or fence. Throws Error if the stream has been destroyed.
  static void synchronize(native_stream stream);

  // What the core asks of a back end.

  static detail::StreamClass classify(native_stream stream) noexcept {
    return stream == nullptr ? detail::StreamClass::null : detail::StreamClass::ordinary;
  }
  static std::unique_ptr<detail::Driver> make_driver();

  static execution_space space_of(detail::InstanceBase& instance) noexcept {
    return execution_space(instance);
  }
  static detail::InstanceBase* instance_of(const execution_space& space) noexcept {
    return space.m_instance.get();
  }
  static detail::Ref<detail::InstanceBase> borrow_space(detail::RuntimeBase& runtime,
                                                        const execution_space& /*space*/,
                                                        const detail::Where& where) {
    return runtime.borrow_stream({}, nullptr, where);
  }
  static detail::Placement placement_of(const execution_space& space) noexcept {
    host::Queue* queue = space.impl_queue();
    return {queue != nullptr ? 0 : default_device, queue};
  }
  /// For Kokkos's own host spaces.
  template <class Space>
  static detail::Ref<detail::InstanceBase> borrow_space(detail::RuntimeBase& runtime,
                                                        const Space& space,
                                                        const detail::Where& where) {
    const void* identity = &detail::BackendOf<Space>::only_instance;
    if constexpr (requires { space.impl_internal_space_instance(); })
      identity = space.impl_internal_space_instance();
    // NOLINTNEXTLINE(readability-static-accessed-through-instance): static in Kokkos 3
    const auto copy = [&] { return std::pair(detail::box(space), space.concurrency()); };
    return borrow_synchronous(runtime, identity, copy, where);
  }
  /// The number of threads for instance `index`, when `count` instances share Kokkos's threads.
  static int share_of_threads(std::ptrdiff_t index, std::ptrdiff_t count);
#if KOKKOS_VERSION < 40000
  static const execution_space* space_in_view_alloc() noexcept;
#endif

 private:
  /// `copy` returns a copy of the space, and its number of threads.
  static detail::Ref<detail::InstanceBase> borrow_synchronous(
      detail::RuntimeBase& runtime, const void* identity,
      const std::function<std::pair<std::unique_ptr<detail::Payload>, int>()>& copy,
      const detail::Where& where);
};

namespace detail {

struct OnHost {
  using type = Host;
};
/// A space of Kokkos's own whose kernels have finished when their launch returns.
template <class Space>
struct Synchronous : OnHost {
  /// Its address identifies a space that has no separate instances.
  static inline char only_instance = 0;
};

template <>
struct BackendOf<HostExecutionSpace> : OnHost {};
#ifdef KOKKOS_ENABLE_SERIAL
template <>
struct BackendOf<Kokkos::Serial> : Synchronous<Kokkos::Serial> {};
#endif
#ifdef KOKKOS_ENABLE_OPENMP
template <>
struct BackendOf<Kokkos::OpenMP> : Synchronous<Kokkos::OpenMP> {};
#endif
#ifdef KOKKOS_ENABLE_THREADS
template <>
struct BackendOf<Kokkos::Threads> : Synchronous<Kokkos::Threads> {};
#endif

}  // namespace detail

}  // namespace tether

// Last, since they build on the class above.
#include <tether/host/algorithms.hpp>
#include <tether/host/copy.hpp>
#include <tether/host/dispatch.hpp>
#include <tether/host/partition.hpp>
#include <tether/host/pooled_views.hpp>
#include <tether/host/unique_token.hpp>
#if KOKKOS_VERSION < 40000
#include <tether/host/kokkos3.hpp>
#endif
