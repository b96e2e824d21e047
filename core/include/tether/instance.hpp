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
#include <tether/pool.hpp>
#include <tether/stream.hpp>
#include <tether/workspace.hpp>
#include <utility>
#include <vector>

namespace tether {

/// A counted execution-space instance on one stream. Threads may share one, except for detach.
/// A member waits only where it says so. Each throws Error if the handle is not valid() or the
/// driver fails. An empty pool means the device's default pool.
template <Backend B = DefaultBackend>
class Instance : public detail::Handle<detail::InstanceBase> {
  using Where = detail::Where;

 public:
  using execution_space = typename B::execution_space;
  using native_type = typename B::native_stream;

  Instance() = default;

  /// On a stream of its own. Like the two constructors, it waits only on a full device, or while
  /// hundreds of dropped instances have work. Throws Error for a device or priority that is none.
  static Instance create(const StreamOptions& options = {}, const Pool<B>& pool = {},
                         const Where& where = Where::current()) {
    auto& runtime = detail::runtime_of<B>("tether::Instance::create");
    return detail::Access::make<Instance>(runtime.create_instance(options, state_of(pool), where));
  }

  /// Shares ownership of `stream`. Throws Error if the pool is on another device.
  explicit Instance(const Stream<B>& stream, const Pool<B>& pool = {},
                    const Where& where = Where::current())
      : Handle(detail::Access::use(stream, constructor).make_instance(state_of(pool), where)) {}

  /// Borrows `stream`. Its owner may destroy it after the last call that uses it.
  explicit Instance(const StreamRef<B>& stream, const Pool<B>& pool = {},
                    const Where& where = Where::current())
      : Handle(detail::runtime_of<B>(constructor)
                   .borrow_stream(
                       {stream.device(), detail::Opaque<native_type>(stream.native()).handle()},
                       state_of(pool), where)) {}

  /// The instance behind any space, Tether's or not: `of(x).space() == x`. Every 17th space that
  /// Tether did not make waits for the device, to destroy earlier ones.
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

  /// The Kokkos execution space. Every copy of it holds this instance. Throws Error if the
  /// instance was made during a graph capture that still lasts, and got no Kokkos object.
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
  /// No other instance in the process ever has this number.
  std::uint64_t id() const { return use("tether::Instance::id").id(); }
  /// Where its workspaces come from.
  Pool<B> pool() const {
    return detail::Access::make<Pool<B>>(detail::Ref(use("tether::Instance::pool").pool()));
  }

  /// Waits for this instance's work, then collects; for the device too, if a pool is above its
  /// max_cached_bytes. Rethrows a host kernel's exception. Throws Error on a capturing stream.
  void fence() const { use("tether::Instance::fence").fence(); }

  /// The point after the work submitted so far.
  Event<B> record(const Where& where = Where::current()) const {
    return detail::Access::make<Event<B>>(use("tether::Instance::record").record(false, where));
  }
  /// The same, for elapsed_seconds.
  Event<B> record(Timed /*tag*/, const Where& where = Where::current()) const {
    return detail::Access::make<Event<B>>(use("tether::Instance::record").record(true, where));
  }

  /// Makes later work wait for `event`, which may be on another device. The caller does not wait.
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

  /// Calls `function(space())` once, and records the work that it launches instead of running it.
  /// Another instance joins the recording by waiting for one of its events. Throws Error, and names
  /// the cause, if the work cannot be replayed; an exception from `function` passes through.
  template <class Function>
  Graph<B> capture(Function function, const Where& where = Where::current()) const {
    detail::InstanceBase& state = use("tether::Instance::capture");
    auto kept = detail::box(std::move(function));
    Function& call = static_cast<detail::Box<Function>&>(*kept).value;
    if constexpr (detail::HasSpace<B>) {
      const execution_space exec = space();
      return detail::Access::make<Graph<B>>(
          state.capture(std::move(kept), [&] { call(exec); }, where));
    } else {
      return detail::Access::make<Graph<B>>(
          state.capture(std::move(kept), [&] { call(native()); }, where));
    }
  }

  /// Moves from a borrowed stream to one of Tether's, after all earlier work on the device, and
  /// retires the cached resources. Does nothing on an owned stream. On HIP and before CUDA 12.5 it
  /// waits for the device. Throws Error for a space that Tether did not make, and under a guard.
  void detach(const Where& where = Where::current()) const {
    use("tether::Instance::detach").detach(where);
  }

  /// Distinct, 256-byte-aligned memory, not null even at 0 bytes. Waits and throws as a Pool does.
  Workspace<B> workspace(std::size_t bytes, const Where& where = Where::current()) const {
    return detail::Access::make<Workspace<B>>(
        use("tether::Instance::workspace").workspace(bytes, where));
  }

  /// The same memory for Thrust, CUB and standard containers.
  template <class T = char>
  Allocator<T, B> allocator(const Where& where = Where::current()) const {
    return {use("tether::Instance::allocator"), where};
  }

  /// Holds `object` until the work submitted so far has finished. Any thread may then destroy it.
  template <class T>
  void keep_alive(T&& object) const {
    const detail::Ref state(use("tether::Instance::keep_alive"));  // `object` may be this handle
    state->keep_alive(detail::box(std::forward<T>(object)));
  }

  /// The T that `make()` returned for `key` on this stream. A key needs std::hash and ==, and text
  /// counts by its characters. `make` runs once, while other threads with that key wait; if it
  /// throws, nothing is cached. A stream keeps 64 resources by default, and then evicts older
  /// ones. Once 16 evicted ones await an idle device, making another waits for it. Throws Error if
  /// `make` asks for its own key, or would have to run during a capture that is not capture()'s.
  /// A resource may keep a space that `make` gets from space(). It is safe on any stream.
  template <class T, class Key, class Make>
  Cached<T> cached(const Key& key, Make make, const Where& where = Where::current()) const {
    detail::InstanceBase& state = use("tether::Instance::cached");
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): for text it is a conversion
    const detail::StoredKey<Key> stored(key);
    return detail::Access::make<Cached<T>>(
        state.cached(detail::TypedRecipe<T, detail::StoredKey<Key>, Make>(stored, make), where));
  }

 private:
  static constexpr const char* constructor = "tether::Instance";

  static detail::PoolBase* state_of(const Pool<B>& pool) {
    return detail::Access::empty(pool) ? nullptr : &detail::Access::use(pool, constructor);
  }
};

/// `count` independent instances, each as from Instance::create. On the host they share out
/// Kokkos's threads, unless the options name a number. Throws Error for a negative count.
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
