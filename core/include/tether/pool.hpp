#pragma once

#include <cstddef>
#include <functional>
#include <tether/detail/pool_state.hpp>
#include <tether/error.hpp>
#include <tether/native_pool.hpp>
#include <utility>

namespace tether {

/// A counted cache of memory. Its workspaces and Views keep it, and it keeps its upstream.
template <Backend B = DefaultBackend>
class Pool : public detail::Handle<detail::PoolState> {
 public:
  /// Returns 256-byte-aligned memory that any stream may use at once. When there is none, it
  /// returns null or throws std::bad_alloc.
  using Allocate = std::function<void*(std::size_t bytes)>;
  using Free = std::function<void(void* data, std::size_t bytes)>;

  Pool() = default;

  /// A pool on plain device memory, or on pinned host memory.
  static Pool create(const PoolOptions& options = {},
                     const detail::Where& where = detail::Where::current()) {
    return Pool(detail::Source{}, options, where);
  }

  explicit Pool(const NativePool<B>& upstream, const PoolOptions& options = {},
                const detail::Where& where = detail::Where::current())
      : Pool(source(upstream.ref(), detail::Ref(detail::Access::use(upstream, call))), options,
             where) {}

  /// The native pool must last as long as this one may grow.
  explicit Pool(const NativePoolRef<B>& upstream, const PoolOptions& options = {},
                const detail::Where& where = detail::Where::current())
      : Pool(source(upstream, {}), options, where) {}

  /// The functions run on the threads that call Tether, with the pool's device current.
  Pool(Allocate allocate, Free free, const PoolOptions& options = {},
       const detail::Where& where = detail::Where::current())
      : Pool(source(std::move(allocate), std::move(free)), options, where) {}

  PoolStats stats() const { return use("tether::Pool::stats").stats(); }

  /// Waits for all work, then returns unused slabs. Throws Error while a CaptureGuard lives.
  void release_unused() const { use("tether::Pool::release_unused").release_unused(); }

 private:
  static constexpr const char* call = "tether::Pool";

  Pool(detail::Source from, const PoolOptions& options, const detail::Where& where)
      : Handle(detail::PoolState::create(detail::runtime_of<B>(call), options, std::move(from),
                                         where)) {}

  static detail::Source source(const NativePoolRef<B>& pool,
                               detail::Ref<detail::NativePoolState> owner) {
    return {pool.native(), pool.device(), std::move(owner), {}, {}};
  }
  static detail::Source source(Allocate allocate, Free free) {
    if (!allocate || !free) detail::fail(call, "an upstream function is empty. Pass both");
    return {nullptr, default_device, {}, std::move(allocate), std::move(free)};
  }
};

}  // namespace tether
