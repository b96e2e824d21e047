// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <functional>
#include <tether/error.hpp>
#include <tether/native_pool.hpp>
#include <utility>

namespace tether {

/// A reference-counted handle to a memory pool. The pool takes large pieces of memory, called
/// slabs, from an underlying allocator, called its upstream. Workspaces and Views keep their pool
/// alive.
///
/// Any thread may allocate. An allocation waits only if the pool has reached a limit in its
/// PoolOptions, if memory has run out or, on the host, if the caller is far ahead of the queued
/// work. It throws OutOfMemory if waiting cannot help.
///
/// Creating a pool throws Error for invalid options. It waits only if the device is out of memory,
/// or if more than 16 released objects, such as pools, still have device memory to free.
template <Backend B = DefaultBackend>
class Pool : public detail::Handle<detail::PoolBase> {
 public:
  /// Must return 256-byte-aligned memory that any stream may use at once. When out of memory, it
  /// must return null or throw std::bad_alloc.
  using Allocate = std::function<void*(std::size_t bytes)>;
  using Free = std::function<void(void* data, std::size_t bytes)>;

  Pool() = default;

  /// A pool on plain device memory, or as the options say on pinned or managed memory.
  static Pool create(const PoolOptions& options = {},
                     const detail::Where& where = detail::Where::current()) {
    return Pool(detail::Source{}, options, where);
  }

  /// A pool that allocates from `upstream`, and keeps it alive.
  explicit Pool(const NativePool<B>& upstream, const PoolOptions& options = {},
                const detail::Where& where = detail::Where::current())
      : Pool(source(upstream.ref(), detail::Ref(detail::Access::use(upstream, call))), options,
             where) {}

  /// A pool that allocates from `upstream`, which must stay alive for as long as this pool may
  /// grow.
  explicit Pool(const NativePoolRef<B>& upstream, const PoolOptions& options = {},
                const detail::Where& where = detail::Where::current())
      : Pool(source(upstream, {}), options, where) {}

  /// A pool that gets its slabs from `allocate` and returns them to `free`. Both run on threads
  /// that call Tether, with the pool's device current. Throws Error if either is empty.
  Pool(Allocate allocate, Free free, const PoolOptions& options = {},
       const detail::Where& where = detail::Where::current())
      : Pool(source(std::move(allocate), std::move(free)), options, where) {}

  /// Never waits. Throws Error unless valid().
  PoolStats stats() const { return use("tether::Pool::stats").stats(); }

  /// Waits for all work, then returns the unused slabs to the upstream. Throws Error unless
  /// valid(), and while a CaptureGuard exists.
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

/// The pool of device memory that Views and instances use when they are given no pool. Thread-safe,
/// and never waits. Throws Error if the device does not exist, or if a TETHER_ environment variable
/// has an invalid value.
template <Backend B = DefaultBackend>
Pool<B> default_pool(int device = default_device) {
  auto& runtime = detail::runtime_of<B>("tether::default_pool", Phase::workspaces);
  return detail::Access::make<Pool<B>>(runtime.default_pool(device));
}

/// Makes `pool` the default for its device and its kind of memory (device, pinned or managed).
/// Existing allocations and instances keep the pool that they have. Thread-safe, and never waits.
/// Throws Error unless `pool` is valid().
template <Backend B>
void set_default_pool(const Pool<B>& pool) {
  detail::Access::use(pool, "tether::set_default_pool").make_default();
}

}  // namespace tether
