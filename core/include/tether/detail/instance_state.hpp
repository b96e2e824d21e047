#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <tether/detail/event_state.hpp>
#include <tether/detail/lane.hpp>
#include <tether/detail/pool_state.hpp>
#include <unordered_map>

namespace tether::detail {

struct LaneEntry;

class InstanceState final : public Object {
 public:
  using SpaceFactory = std::function<std::unique_ptr<SpaceObject>(Driver&)>;

  InstanceState(Runtime& runtime, Ref<Lane> lane, LaneEntry* entry, const Where& where) noexcept;

  // In these, a null pool means the device's default one.
  static Ref<InstanceState> create(Runtime& runtime, const StreamOptions& options, PoolState* pool,
                                   const Where& where);
  static Ref<InstanceState> on(Lane& lane, PoolState* pool, const Where& where);
  static Ref<InstanceState> borrow(Runtime& runtime, void* native, int device, PoolState* pool,
                                   const Where& where);
  /// The instance behind a Kokkos space. `copy` runs only for a foreign space that is new.
  static Ref<InstanceState> of(Runtime& runtime, const void* identity, const Placement& placement,
                               const SpaceFactory& copy, const Where& where);

  std::uint64_t id() const noexcept { return m_id; }
  StreamState& stream() const noexcept { return m_lane->stream(); }
  PoolState& pool() const noexcept { return *m_pool; }

  /// The Kokkos object, with one more holder for the copies made from it.
  SpaceObject& retain_space();
  void release_space() noexcept;

  void fence();
  Ref<EventState> record(const Where& where);
  void detach(const Where& where);

  Ref<Block> workspace(std::size_t bytes, const Where& where);
  /// Notes that this instance's work also uses `block`.
  void use(Block& block);
  void* allocate(std::size_t bytes, const Where& where);
  void deallocate(void* data) noexcept;
  void keep_alive(std::unique_ptr<Payload> object);
  Ref<Resource> cached(const Recipe& recipe, const Where& where);

  void retire() noexcept override;

 private:
  static Ref<InstanceState> make(Ref<Lane> lane, LaneEntry* entry, PoolState* pool,
                                 const Where& where);
  void acquire_space(bool capturing);
  void order_after_all_work(const StreamState& next);
  void leave_lane() noexcept;

  std::uint64_t m_id;
  Ref<Lane> m_lane;
  LaneEntry* m_entry;  // set while the lane table counts this instance
  Ref<PoolState> m_pool;
  bool m_own_pool = false;
  std::atomic<std::size_t> m_space_copies{0};

  std::mutex m_mutex;
  std::shared_ptr<SpaceObject> m_space;
  std::atomic<bool> m_has_space{false};
  std::unordered_map<void*, Ref<Block>> m_allocated;
};

}  // namespace tether::detail
