#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <tether/detail/pool_state.hpp>
#include <tether/kokkos/tools.hpp>
#include <utility>
#include <vector>

#include "base/census.hpp"
#include "base/late_errors.hpp"
#include "collect/collector.hpp"
#include "device/owned_streams.hpp"
#include "instance/lane_table.hpp"
#include "instance/space_cache.hpp"
#include "instance/spare_lanes.hpp"
#include "runtime/registry.hpp"

namespace tether::detail {

/// The state of one back end.
class Runtime {
  std::unique_ptr<Driver> m_driver;

 public:
  Runtime(Registry& owner, std::unique_ptr<Driver> calls, const Settings& chosen);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  Registry& registry;
  Driver& driver;
  const Settings settings;
  Events events;
  Marks marks;
  Collector collector;
  Census census;
  OwnedStreams streams;
  LaneTable lanes;
  SpareLanes spare_lanes;
  SpaceCache spaces;
  /// Lanes that await their work, each perhaps with a stream and a Kokkos object.
  std::atomic<std::size_t> dropped_lanes{0};
  std::atomic<std::size_t> created_lanes{0};

  template <class T, class... Args>
  Ref<T> make(Args&&... args) {
    auto object = Ref<T>::adopt(new T(*this, std::forward<Args>(args)...));
    census.add(*object);
    return object;
  }

  /// Resolves default_device, checks the number, and makes marks cover that device.
  int use_device(int device, const char* call);
  PoolState& default_pool(int device, bool pinned);
  bool can_collect() const noexcept { return !registry.gate().closed(); }
  /// Whether a CaptureGuard lives. Finalize closes the same gate.
  bool guarded() const noexcept { return !can_collect() && registry.collecting(); }

  /// Holds an object whose destructor waits for the device until a wait does no harm.
  void defer(std::unique_ptr<Payload> object) noexcept;
  /// Destroys the deferred objects if there are more than `allowed`.
  void destroy_deferred(std::size_t allowed = 0) noexcept;
  /// For the calls that lead to more deferred objects.
  void bound_deferred() noexcept;

  std::size_t bytes_cached_by_streams(const PoolState* pool) noexcept;
  /// Makes pending what the streams without an instance cache beyond `allowed` bytes.
  void abandon_unused_streams(const PoolState& pool, std::size_t allowed) noexcept;
  /// Returns to their pools the cached workspaces whose work is known to have finished.
  void reclaim_from_streams() noexcept;

  void collect();
  void release_unused();
  /// Runs `call` with the capture gate held open. Throws under a guard; idle during finalize.
  void outside_capture(const char* name, const std::function<void()>& call);

  // What finalize leaves for the copies that users still hold.
  void keep_for_survivor(std::shared_ptr<SpaceObject> space);
  void release_survivors_spaces() noexcept;
  void keep_pinned(Block& block) { m_pinned.push_back(&block); }
  void release_default_pools() noexcept;

 private:
  std::vector<std::array<std::atomic<PoolState*>, 2>> m_default_pools;  // by device, pinned
  std::mutex m_mutex;
  std::vector<std::unique_ptr<Payload>> m_deferred;
  std::vector<std::shared_ptr<SpaceObject>> m_survivors_spaces;
  std::vector<Block*> m_pinned;
};

PoolStats memory_stats(const Gauge& taken, const Gauge& pending, const Gauge& reserved,
                       std::size_t cached_by_streams) noexcept;

}  // namespace tether::detail
