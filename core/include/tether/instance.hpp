// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>
#include <tether/allocator.hpp>
#include <tether/cached.hpp>
#include <tether/event.hpp>
#include <tether/graph.hpp>
#include <tether/kokkos/wrap_check.hpp>
#include <tether/pool.hpp>
#include <tether/stream.hpp>
#include <tether/workspace.hpp>
#include <utility>
#include <vector>

namespace tether {

/// A reference-counted handle to one stream, with a Kokkos execution space that runs on that
/// stream. Threads may share an instance, but no other thread may use it during detach. Member
/// functions do not wait unless their comment says so, or another thread is capturing the instance.
/// Each throws Error if the handle is not
/// valid() or the driver fails. Passing no `pool` selects the device's default pool.
template <Backend B = DefaultBackend>
class Instance : public detail::Handle<detail::InstanceBase> {
  using Where = detail::Where;

 public:
  using execution_space = typename B::execution_space;
  using native_type = typename B::native_stream;

  Instance() = default;

  /// Creates an instance on a stream that Tether owns. This function and the two constructors wait
  /// only if the device is out of memory, or if hundreds of released instances still have
  /// unfinished work. Throws Error if the device or the priority does not exist, or if the pool is
  /// on another device.
  static Instance create(const StreamOptions& options = {}, const Pool<B>& pool = {},
                         const Where& where = Where::current()) {
    auto& runtime = detail::runtime_of<B>("tether::Instance::create");
    return detail::Access::make<Instance>(runtime.create_instance(options, state_of(pool), where));
  }

  /// Shares ownership of `stream`. Throws Error if the pool is on another device.
  explicit Instance(const Stream<B>& stream, const Pool<B>& pool = {},
                    const Where& where = Where::current())
      : Handle(detail::Access::use(stream, constructor).make_instance(state_of(pool), where)) {}

  /// Uses `stream` without owning it. The owner may destroy the stream after the last call that
  /// uses it, even with work in flight. Throws Error if the pool or the StreamRef names a device
  /// other than the stream's.
  explicit Instance(const StreamRef<B>& stream, const Pool<B>& pool = {},
                    const Where& where = Where::current())
      : Handle(detail::runtime_of<B>(constructor)
                   .borrow_stream(
                       {stream.device(), detail::Opaque<native_type>(stream.native()).handle()},
                       state_of(pool), where)) {}

  /// Returns an instance for any execution space, whether or not Tether made that space, such that
  /// `of(x).space() == x`. Waits as create does. Tether keeps a copy of each space that it did not
  /// make, and destroying such a copy may wait for the device. It therefore destroys them in
  /// batches: a call with a new space may wait for the device if more than 16 objects await
  /// destruction.
  static Instance of(const execution_space& space, const Where& where = Where::current())
    requires detail::HasSpace<B>
  {
    auto& runtime = detail::runtime_of<B>("tether::Instance::of");
    detail::InstanceBase* own = B::instance_of(space);
    return detail::Access::make<Instance>(own != nullptr ? detail::Ref(*own)
                                                         : B::borrow_space(runtime, space, where));
  }

  /// The same for a space of another back end, or for Kokkos::Serial, OpenMP or Threads. For those
  /// three it returns an Instance<Host> whose work runs on the caller, with that space's threads.
  template <class Space, class Other = typename detail::BackendOf<Space>::type>
    requires(!std::same_as<Space, execution_space>)
  static Instance<Other> of(const Space& space, const Where& where = Where::current()) {
    if constexpr (std::same_as<Space, typename Other::execution_space>) {
      return Instance<Other>::of(space, where);
    } else {
      auto& runtime = detail::runtime_of<Other>("tether::Instance::of");
      return detail::Access::make<Instance<Other>>(Other::borrow_space(runtime, space, where));
    }
  }

  /// The Kokkos execution space. Every copy of it keeps this instance alive. Creating Kokkos's
  /// internal state for a space would invalidate a graph capture, so this may throw Error during a
  /// capture if the instance was also made during that capture.
  execution_space space() const
    requires detail::HasSpace<B>
  {
    return B::space_of(use("tether::Instance::space").holder_of_space());
  }

  native_type native() const {
    detail::InstanceBase& state = use("tether::Instance::native");
    state.note_use();
    return detail::Opaque<native_type>::native(state.native());
  }
  /// A number that no other instance in this process ever has.
  std::uint64_t id() const { return use("tether::Instance::id").id(); }
  /// The pool from which workspace() and allocator() allocate.
  Pool<B> pool() const {
    return detail::Access::make<Pool<B>>(detail::Ref(use("tether::Instance::pool").pool()));
  }

  /// Waits for this instance's work, then frees or recycles released objects (see tether::collect).
  /// May also wait for the whole device, if a pool caches more than its max_cached_bytes. Rethrows
  /// an exception from a host kernel. Throws Error if the stream is capturing a graph.
  void fence() const { use("tether::Instance::fence").fence(); }

  /// Returns an event that is done once the work submitted so far has finished.
  Event<B> record(const Where& where = Where::current()) const {
    return detail::Access::make<Event<B>>(
        use("tether::Instance::record").record(detail::EventKind::plain, where));
  }
  /// The same, but the event also records the time, for elapsed_seconds.
  Event<B> record(Timed /*tag*/, const Where& where = Where::current()) const {
    return detail::Access::make<Event<B>>(
        use("tether::Instance::record").record(detail::EventKind::timed, where));
  }

  /// Makes this instance's later work wait for `event`, which may be on another device. The caller
  /// does not wait, except on a host instance whose work runs on the calling thread. Throws Error
  /// if an event recorded in Instance::capture is used outside that capture, or if an instance that
  /// is being captured waits for an event from outside the capture.
  void wait_for(const Event<B>& event) const {
    constexpr const char* call = "tether::Instance::wait_for";
    detail::InstanceBase& state = use(call);
    if (!detail::Access::empty(event)) state.wait_for(detail::Access::use(event, call));
  }
  void wait_for(const typename B::native_event& event) const {
    use("tether::Instance::wait_for")
        .wait_for_native(detail::Opaque<typename B::native_event>(event).handle());
  }

  /// The same for each event of a range.
  template <std::ranges::input_range Events>
    requires std::convertible_to<std::ranges::range_reference_t<Events>, const Event<B>&>
  void wait_for(Events&& events) const {
    for (const Event<B>& event : events) wait_for(event);
  }

  /// Waits as fence() does, and then calls `function()` on this thread. In a capture, the call is
  /// recorded instead: each launch of the graph runs the earlier work, waits for it, calls the
  /// function, and goes on. The graph keeps `function` with all that it owns. It must not refer to
  /// local variables of the captured function.
  template <class Function>
  void then_host(Function function) const {
    static_assert(std::invocable<Function&>,
                  "tether::Instance::then_host: the function must take no argument");
    if constexpr (std::invocable<Function&>) {
      use("tether::Instance::then_host")
          .then_host(std::make_unique<detail::TypedHostStep<Function>>(std::move(function)));
    }
  }

  /// Calls `function(space())` once, and records the work that it launches into a graph instead of
  /// running that work. The function may also take no argument. If Kokkos lacks this back end, it
  /// receives native(). Another instance joins the capture through tether::join, or by calling
  /// wait_for on an event recorded inside the capture.
  ///
  /// The work of Kokkos::Serial, OpenMP and Threads cannot be recorded. For their instances, and
  /// with TETHER_REPLAY=off, this only keeps `function`, and each launch calls it.
  ///
  /// Throws CaptureRefused, naming the causes, if the work cannot be replayed. Otherwise an
  /// exception from `function` propagates to the caller. It needs the target Tether::tether.
  template <class Function>
  Graph<B> capture(Function function, const Where& where = Where::current()) const {
    static_assert(detail::has_replay<Function>,
                  "tether::Instance::capture is not in Tether::core. Link Tether::tether, or take "
                  "the flags of pkg-config's tether");
    static_assert(detail::Capturable<Function, B>,
                  "tether::Instance::capture: the function must take no argument, or the "
                  "instance's execution space by value or by const reference");
    detail::InstanceBase& state = use("tether::Instance::capture");
    std::unique_ptr<detail::GraphFunction> kept;
    if constexpr (detail::Capturable<Function, B>)
      kept = std::make_unique<detail::TypedGraphFunction<B, Function>>(std::move(function));
    // Kokkos's state for a space cannot be created during the capture.
    if constexpr (detail::HasSpace<B>) space();
    detail::kokkos::check_wraps();
    return detail::Access::make<Graph<B>>(detail::capture(state, std::move(kept), where));
  }

  /// Moves this instance from a borrowed stream (a StreamRef) to a stream that Tether owns, and
  /// evicts the old stream's cached resources. Later work runs after all earlier work on the
  /// device. Does nothing if Tether already owns the stream. On HIP, and before CUDA 12.5, waits
  /// for the device. Throws Error if the instance came from of() on a space that Tether did not
  /// make, or while a CaptureGuard exists.
  void detach(const Where& where = Where::current()) const {
    use("tether::Instance::detach").detach(where);
  }

  /// Allocates temporary memory for work on this instance. The address is aligned to 256 bytes, and
  /// is distinct and not null even for 0 bytes. May wait, as described at Pool. Throws OutOfMemory
  /// if the pool cannot serve the request.
  Workspace<B> workspace(std::size_t bytes, const Where& where = Where::current()) const {
    return detail::Access::make<Workspace<B>>(
        use("tether::Instance::workspace").workspace(bytes, where));
  }

  /// An allocator of the same memory as workspace(), for Thrust, CUB and standard containers.
  template <class T = char>
  Allocator<T, B> allocator(const Where& where = Where::current()) const {
    return {use("tether::Instance::allocator"), where};
  }

  /// Copies or moves `object`, and keeps it until the work submitted so far has finished. It is
  /// then destroyed during a later call to Tether, on any thread.
  template <class T>
  void keep_alive(T&& object) const {
    const detail::Ref state(use("tether::Instance::keep_alive"));  // `object` may be this handle
    auto kept = detail::box(std::forward<T>(object));
    const auto bytes = std::as_bytes(std::span(std::addressof(kept->value), 1));
    state->keep_alive(std::move(kept), bytes);
  }

  /// Returns the T that is cached for `key` on this stream, and calls `make()` to create it if
  /// there is none. A key needs std::hash and ==; strings compare by content. While `make` runs,
  /// other threads that ask for the same key wait. If `make` throws, nothing is cached. The T may
  /// store a space that `make` gets from space(), even on a borrowed stream.
  ///
  /// A stream caches 64 resources by default, and then evicts older ones. On a GPU, an evicted
  /// resource is destroyed when the device is idle. If more than 16 objects await that, creating
  /// another resource waits for the device.
  ///
  /// Throws Error if `make` asks for its own key, or would have to run during a graph capture that
  /// Instance::capture did not begin.
  template <class T, class Key, class Make>
  Cached<T> cached(const Key& key, Make make, const Where& where = Where::current()) const {
    using Stored = detail::StoredKey<Key>;
    static_assert(detail::CacheKey<Stored>,
                  "tether::Instance::cached: the key must be copyable, and have std::hash and ==");
    static_assert(detail::Makes<Make, T>,
                  "tether::Instance::cached: make must take no argument, and return the T");
    if constexpr (detail::CacheKey<Stored> && detail::Makes<Make, T>) {
      detail::InstanceBase& state = use("tether::Instance::cached");
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): for text it is a conversion
      const Stored stored(key);
      return detail::Access::make<Cached<T>>(
          state.cached(detail::TypedRecipe<T, Stored, Make>(stored, make), where));
    } else {
      return {};
    }
  }

 private:
  static constexpr const char* constructor = "tether::Instance";

  static detail::PoolBase* state_of(const Pool<B>& pool) {
    return detail::Access::empty(pool) ? nullptr : &detail::Access::use(pool, constructor);
  }
};

/// Creates `count` independent instances, each as Instance::create does. On the host, Kokkos's
/// threads are divided among them unless options.threads is set. Throws Error if `count` is
/// negative.
template <Backend B = DefaultBackend>
std::vector<Instance<B>> partition(std::ptrdiff_t count, const StreamOptions& options = {},
                                   const detail::Where& where = detail::Where::current()) {
  if (count < 0) {
    detail::fail("tether::partition", "the count is " + std::to_string(count) + ". Pass 0 or more");
  }
  std::vector<Instance<B>> instances(static_cast<std::size_t>(count));
  for (std::ptrdiff_t index = 0; index < count; ++index) {
    StreamOptions own = options;
    if constexpr (requires { B::share_of_threads(index, count); }) {
      if (own.threads == default_threads) own.threads = B::share_of_threads(index, count);
    }
    instances[index] = Instance<B>::create(own, {}, where);
  }
  return instances;
}

}  // namespace tether
