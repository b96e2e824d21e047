#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <tether/allocator.hpp>
#include <tether/cached.hpp>
#include <tether/event.hpp>
#include <tether/pool.hpp>
#include <tether/stream.hpp>
#include <tether/workspace.hpp>
#include <utility>
#include <vector>

namespace tether {

/// A counted execution-space instance on one stream. Threads may share one, except for detach.
/// Where a pool is optional, an empty one means the device's default pool.
template <Backend B = DefaultBackend>
class Instance : public detail::Handle<detail::InstanceState> {
  using State = detail::InstanceState;
  using Where = detail::Where;

 public:
  using execution_space = typename B::execution_space;
  using native_type = typename B::native_stream;

  Instance() = default;

  /// An instance on a stream of its own.
  static Instance create(const StreamOptions& options = {}, const Pool<B>& pool = {},
                         const Where& where = Where::current()) {
    return detail::Access::make<Instance>(State::create(
        detail::runtime_of<B>("tether::Instance::create"), options, state_of(pool), where));
  }

  /// Shares ownership of `stream`.
  explicit Instance(const Stream<B>& stream, const Pool<B>& pool = {},
                    const Where& where = Where::current())
      : Handle(State::on(detail::Access::use(stream, constructor), state_of(pool), where)) {}

  /// Borrows `stream`. Its owner may destroy it after the last call that uses it.
  explicit Instance(const StreamRef<B>& stream, const Pool<B>& pool = {},
                    const Where& where = Where::current())
      : Handle(State::borrow(detail::runtime_of<B>(constructor), stream.native(), stream.device(),
                             state_of(pool), where)) {}

  /// The instance behind any space, Tether's or not: `of(x).space() == x`.
  static Instance of(const execution_space& space, const Where& where = Where::current())
    requires detail::HasSpace<B>
  {
    return detail::Access::make<Instance>(
        B::instance_of(detail::runtime_of<B>("tether::Instance::of"), space, where));
  }

  /// The Kokkos execution space. Every copy of it holds this instance.
  execution_space space() const
    requires detail::HasSpace<B>
  {
    return B::space_of(use("tether::Instance::space"));
  }

  native_type native() const {
    return static_cast<native_type>(use("tether::Instance::native").stream().native());
  }
  /// No other instance in the process ever has this number.
  std::uint64_t id() const { return use("tether::Instance::id").id(); }
  Pool<B> pool() const {
    return detail::Access::make<Pool<B>>(detail::Ref(use("tether::Instance::pool").pool()));
  }

  /// Waits for this instance's work, then collects. Rethrows a host kernel's exception.
  void fence() const { use("tether::Instance::fence").fence(); }

  /// The point after the work submitted so far.
  Event<B> record(const Where& where = Where::current()) const {
    return detail::Access::make<Event<B>>(use("tether::Instance::record").record(where));
  }

  /// Makes later work wait for `event`, which may be on another device. The caller does not wait.
  void wait_for(const Event<B>& event) const {
    constexpr const char* call = "tether::Instance::wait_for";
    const State& state = use(call);
    if (!detail::Access::empty(event)) detail::Access::use(event, call).order(state.stream());
  }
  void wait_for(typename B::native_event event) const {
    detail::wait_on_stream(use("tether::Instance::wait_for").stream(), event);
  }

  /// Moves from a borrowed stream to one of Tether's, after all earlier work on the device, and
  /// retires the cached resources. Does nothing on an owned stream. Throws Error for a space
  /// that Tether did not make.
  void detach(const Where& where = Where::current()) const {
    use("tether::Instance::detach").detach(where);
  }

  /// Distinct, 256-byte-aligned memory, not null even at 0 bytes. Throws OutOfMemory.
  Workspace<B> workspace(std::size_t bytes, const Where& where = Where::current()) const {
    return detail::Access::make<Workspace<B>>(
        use("tether::Instance::workspace").workspace(bytes, where));
  }

  template <class T = char>
  Allocator<T, B> allocator(const Where& where = Where::current()) const {
    return {use("tether::Instance::allocator"), where};
  }

  /// Holds `object` until the work submitted so far has finished.
  template <class T>
  void keep_alive(T&& object) const {
    const detail::Ref state(use("tether::Instance::keep_alive"));  // `object` may be this handle
    state->keep_alive(detail::box(std::forward<T>(object)));
  }

  /// The T that `make()` returned for `key` on this stream, made at the first call.
  /// If `make` throws, nothing is cached.
  template <class T, class Key, class Make>
  Cached<T> cached(const Key& key, Make make, const Where& where = Where::current()) const {
    State& state = use("tether::Instance::cached");
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): for text it is a conversion
    const detail::StoredKey<Key> stored(key);
    return detail::Access::make<Cached<T>>(
        state.cached(detail::TypedRecipe<T, detail::StoredKey<Key>, Make>(stored, make), where));
  }

 private:
  static constexpr const char* constructor = "tether::Instance";

  static detail::PoolState* state_of(const Pool<B>& pool) {
    return detail::Access::empty(pool) ? nullptr : &detail::Access::use(pool, constructor);
  }
};

/// `count` independent instances.
template <Backend B = DefaultBackend>
std::vector<Instance<B>> partition(std::ptrdiff_t count, const StreamOptions& options = {},
                                   const detail::Where& where = detail::Where::current()) {
  if (count < 0) {
    detail::fail("tether::partition", "the count is " + std::to_string(count) + ". Pass 0 or more");
  }
  std::vector<Instance<B>> instances(static_cast<std::size_t>(count));
  for (Instance<B>& instance : instances) instance = Instance<B>::create(options, {}, where);
  return instances;
}

}  // namespace tether
