#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <vector>

#include "base/pointer_table.hpp"
#include "base/settings.hpp"
#include "collect/deferred_frees.hpp"
#include "collect/wait.hpp"
#include "memory/block.hpp"
#include "memory/default_pools.hpp"

namespace tether::detail {

/// The pools of one back end, and what they share.
class MemoryContext {
 public:
  /// `release_unused` is the back end's, which also empties the caches of the layers above.
  MemoryContext(DeviceContext& device_context, const Settings& chosen,
                std::function<void()> release_unused);

  std::vector<Ref<PoolState>> pools();

  /// Collects, and also frees what is due. Unless it `may_wait`, only if the device is idle.
  void collect(TakeMark when, bool may_wait, StreamState* stream = nullptr);
  void return_excess(bool may_wait) noexcept;
  /// Says that some pool is large enough to cache too much.
  void watch_for_excess() noexcept { m_watching = true; }

  /// Waits for all work and gives back all that is unused, unless a capture forbids it.
  void make_room();
  /// The same for another allocator that has run out of memory. That allocator may hold any lock of
  /// the user's, so this runs no user code.
  void release_for_others() noexcept;
  /// Calls `make`, which creates a native object; on a full device, once more after make_room().
  template <class Make>
  auto with_room(const Make& make) {
    try {
      return make();
    } catch (const DeviceFull&) {
      make_room();
    }
    if (!devices.process.alive(Phase::instances)) fail_finalized("tether::Instance");
    return make();
  }

  // The streams' caches.

  std::size_t bytes_cached_by_streams(const PoolState* pool) noexcept;
  /// Makes pending what the streams without an instance cache beyond `allowed` bytes.
  void abandon_unused_streams(const PoolState& pool, std::size_t allowed) noexcept;
  void evict_from_streams() noexcept;
  /// Returns to their pools the blocks whose work is known to have finished.
  void release_finished() noexcept;
  /// The same, for all that they cache now.
  void release_after_work(Wait& wait);
  /// The same, after a new mark if streams cache anything of `pool`.
  void reclaim_from_streams(const PoolState* pool);

  DeviceContext& devices;
  const Settings settings;
  Collector collector{devices};
  DeferredFrees deferred{devices};
  DefaultPools default_pools;
  /// What Allocators have given out. It stays valid when their instance has gone.
  PointerTable<Ref<Block>> allocated;

 private:
  template <class F>
  void for_each_stream(const F& visit) noexcept;

  std::function<void()> m_release_unused;
  std::atomic<bool> m_watching{false};
};

PoolStats memory_stats(const PeakCounter& taken, const PeakCounter& pending,
                       const PeakCounter& reserved, std::size_t cached_by_streams) noexcept;

}  // namespace tether::detail
