#pragma once

#include <functional>
#include <memory>
#include <tether/backend.hpp>
#include <tether/host/space.hpp>
#include <tuple>

namespace tether {

/// The back end without a GPU. A stream is an in-order queue with a worker thread. Work on the
/// null stream runs at once, on the caller.
struct Host {
  using native_stream = host::Queue*;
  using native_event = host::Event*;
  using native_pool = host::Pool*;

  using execution_space = HostExecutionSpace;
  using pinned_execution_space = HostExecutionSpace;
  using kokkos_memory_space = Kokkos::HostSpace;
  using kokkos_pinned_space = Kokkos::HostSpace;
  using kokkos_spaces = std::tuple<Kokkos::HostSpace, Kokkos::HostSpace, Kokkos::HostSpace>;

  static constexpr const char* name = "Host";

  // What a GPU's runtime offers an application. Any thread may call these.

  /// A stream that the caller owns. Throws Error for a thread count that Kokkos cannot serve.
  static native_stream create_stream(int threads = 1);
  /// Returns at once; queued work still runs. Throws Error unless the stream is alive.
  static void destroy_stream(native_stream stream);
  /// Queues `function`. Like a stream callback, it may drop handles but not call Tether.
  /// Waits only while the queue is full. Throws Error unless the stream is alive.
  static void launch(native_stream stream, std::function<void()> function);
  /// Waits for the stream, and rethrows the first exception of its work since the last time.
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
};

}  // namespace tether

// Last, since they build on the class above.
#include <tether/host/algorithms.hpp>
#include <tether/host/copy.hpp>
#include <tether/host/dispatch.hpp>
#include <tether/host/partition.hpp>
#include <tether/host/unique_token.hpp>
#if KOKKOS_VERSION >= 40000
#include <tether/host/ordered_views.hpp>
#else
#include <tether/host/kokkos3.hpp>
#endif
