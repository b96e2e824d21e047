// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <functional>
#include <tether/error.hpp>
#include <tether/native_pool.hpp>
#include <utility>

namespace tether {

/// A counted cache of memory. Its workspaces and Views keep it, and it keeps its upstream.
/// Any thread may allocate from it. An allocation waits only when the pool is at its bound or out
/// of memory, and throws OutOfMemory if waiting cannot help. Making a pool throws Error
/// for bad options, and waits for the device only if 16 dropped pools still have their slabs.
template <Backend B = DefaultBackend>
class Pool : public detail::Handle<detail::PoolBase> {
 public:
  /// Returns 256-byte-aligned memory that any stream may use at once. When there is none, it
  /// returns null or throws std::bad_alloc.
  using Allocate = std::function<void*(std::size_t bytes)>;
  using Free = std::function<void(void* data, std::size_t bytes)>;

  Pool() = default;

  /// A pool on plain device memory, or as the options say on pinned or managed memory.
  static Pool create(const PoolOptions& options = {},
                     const detail::Where& where = detail::Where::current()) {
    return Pool(detail::Source{}, options, where);
  }

  /// Holds `upstream`.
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

  /// Never waits. Throws Error unless valid().
  PoolStats stats() const { return use("tether::Pool::stats").stats(); }

  /// Waits for all work, then returns unused slabs. Throws Error while a CaptureGuard lives.
  void release_unused() const { use("tether::Pool::release_unused").release_unused(); }

 private:
  static constexpr const char* call = "tether::Pool";

  Pool(detail::Source from, const PoolOptions& options, const detail::Where& where)
      : Handle(detail::runtime_of<B>(call).create_pool(options, std::move(from), where)) {}

  static detail::Source source(const NativePoolRef<B>& pool,
                               detail::Ref<detail::NativePoolBase> owner) {
    return {pool.native(), pool.device(), std::move(owner), {}, {}};
  }
  static detail::Source source(Allocate allocate, Free free) {
    if (!allocate || !free) detail::fail(call, "an upstream function is empty. Pass both");
    return {nullptr, default_device, {}, std::move(allocate), std::move(free)};
  }
};

/// The pool of device memory that Views and instances take when given none. Thread-safe, and never
/// waits. Throws Error for a device that does not exist, or a bad TETHER_ setting.
template <Backend B = DefaultBackend>
Pool<B> default_pool(int device = default_device) {
  auto& runtime = detail::runtime_of<B>("tether::default_pool", Phase::workspaces);
  return detail::Access::make<Pool<B>>(runtime.default_pool(device));
}

/// Makes `pool` the default one of its device and its kind of memory. Memory that is allocated, and
/// instances that exist, keep their pool. Thread-safe, and never waits. Throws Error unless
/// valid().
template <Backend B>
void set_default_pool(const Pool<B>& pool) {
  detail::Access::use(pool, "tether::set_default_pool").make_default();
}

}  // namespace tether
