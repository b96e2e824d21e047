// How an instance finds its lane and Kokkos object, moves to another lane, and lets go of both.

#include <optional>
#include <string>
#include <tether/detail/handle.hpp>
#include <tether/detail/instance_state.hpp>
#include <tether/error.hpp>
#include <utility>

#include "runtime/runtime.hpp"

namespace tether::detail {
namespace {

constexpr const char* constructor = "tether::Instance";

std::atomic<std::uint64_t> g_last_id{0};

/// A capturing stream cannot be asked for its id.
std::optional<LaneKey> key_of(Runtime& runtime, void* native, int device, bool capturing) {
  if (native == nullptr) {
    return LaneKey{LaneKey::Of::null_stream_of_device, static_cast<std::uint64_t>(device)};
  }
  if (capturing || !runtime.driver.traits().stream_ids) return std::nullopt;
  return LaneKey{LaneKey::Of::stream_id, runtime.driver.stream_id(native)};
}

void require_device(const char* what, int given, int of_stream) {
  if (given == default_device || given == of_stream) return;
  fail(constructor, std::string(what) + " device " + std::to_string(given) +
                        ", but the stream is on device " + std::to_string(of_stream) +
                        ". Use one device for both");
}

}  // namespace

InstanceState::InstanceState(Runtime& runtime, Ref<Lane> lane, LaneEntry* entry,
                             const Where& where) noexcept
    : Object(runtime, Kind::instance, lane->device(), where),
      m_id(g_last_id.fetch_add(1, std::memory_order_relaxed) + 1),
      m_lane(std::move(lane)),
      m_entry(entry) {
  runtime.registry.totals().instances.add(1);
  ++stream().instances;
}

Ref<InstanceState> InstanceState::make(Ref<Lane> lane, LaneEntry* entry, PoolState* pool,
                                       const Where& where) {
  Runtime& runtime = lane->runtime();
  auto instance = runtime.make<InstanceState>(std::move(lane), entry, where);
  if (pool != nullptr) require_device("the pool is on", pool->device(), instance->device());
  PoolState& fallback = runtime.default_pool(instance->device(), false);
  instance->m_pool = Ref(pool != nullptr ? *pool : fallback);
  instance->m_own_pool = instance->m_pool.get() != &fallback;
  return instance;
}

Ref<InstanceState> InstanceState::create(Runtime& runtime, const StreamOptions& options,
                                         PoolState* pool, const Where& where) {
  StreamOptions chosen = options;
  if (pool != nullptr && chosen.device == default_device) chosen.device = pool->device();
  auto instance = make(Lane::create(runtime, chosen, where), nullptr, pool, where);
  instance->acquire_space(false);
  return instance;
}

Ref<InstanceState> InstanceState::on(Lane& lane, PoolState* pool, const Where& where) {
  if (!lane.runtime().registry.alive(Phase::instances)) fail_finalized(constructor);
  const bool capturing = lane.stream().capturing();
  if (!capturing) Lane::collect_before_making(lane.runtime(), constructor);
  auto instance = make(Ref(lane), nullptr, pool, where);
  instance->acquire_space(capturing);
  return instance;
}

Ref<InstanceState> InstanceState::borrow(Runtime& runtime, void* native, int device,
                                         PoolState* pool, const Where& where) {
  if (native == nullptr || device != default_device) {
    device = runtime.use_device(device, constructor);
  }
  const bool capturing = is_capturing(runtime, native, device);
  if (!capturing) Lane::collect_before_making(runtime, constructor);

  const std::optional<LaneKey> key = key_of(runtime, native, device, capturing);
  LaneEntry* entry = key ? runtime.lanes.enter(*key) : nullptr;
  Ref<Lane> lane;
  if (entry == nullptr) {
    lane = Lane::borrow(runtime, native, device, capturing, nullptr);
    if (key) entry = &runtime.lanes.enter(*key, lane);
  }
  auto instance = make(entry != nullptr ? entry->lane : lane, entry, pool, where);
  require_device("the StreamRef names", device, instance->device());
  instance->acquire_space(capturing);
  return instance;
}

Ref<InstanceState> InstanceState::of(Runtime& runtime, const void* identity,
                                     const Placement& placement, const SpaceFactory& copy,
                                     const Where& where) {
  // The caller's copy of one of Tether's spaces holds its instance.
  if (const SpaceObject* own = runtime.spaces.find(identity)) return Ref(*own->holder);

  const bool capturing = is_capturing(runtime, placement.stream, placement.device);
  if (!capturing) Lane::collect_before_making(runtime, "tether::Instance::of");
  const LaneKey key{LaneKey::Of::kokkos_space, reinterpret_cast<std::uintptr_t>(identity)};
  LaneEntry* entry = runtime.lanes.enter(key);
  if (entry == nullptr) {
    if (!capturing) runtime.bound_deferred();
    // The lane's copy keeps the address from coming back. It may be the last, which waits.
    std::shared_ptr<SpaceObject> foreign(
        copy(runtime.driver).release(),
        [&runtime](SpaceObject* space) { runtime.defer(std::unique_ptr<Payload>(space)); });
    entry = &runtime.lanes.enter(key, Lane::borrow(runtime, placement.stream, placement.device,
                                                   capturing, std::move(foreign)));
  }
  auto instance = make(entry->lane, entry, nullptr, where);
  instance->m_space = entry->lane->foreign();
  instance->m_has_space = true;
  return instance;
}

void InstanceState::acquire_space(bool capturing) {
  if (!runtime().driver.traits().space_objects) return;
  std::shared_ptr<SpaceObject> space = m_lane->unpark();
  if (!space) space = runtime().spaces.lend(stream(), false);
  if (!space && !capturing) {
    const CaptureGate::Passage passage(runtime().registry.gate());
    space = runtime().spaces.lend(stream(), passage || !runtime().registry.collecting());
  }
  if (!space) return;
  const std::lock_guard lock(m_mutex);
  if (m_space) return m_lane->park(std::move(space));
  space->holder = this;
  m_space = std::move(space);
  m_has_space.store(true, std::memory_order_release);
}

SpaceObject& InstanceState::retain_space() {
  if (!m_has_space.load(std::memory_order_acquire)) acquire_space(stream().capturing());
  if (!m_has_space.load(std::memory_order_acquire)) {
    fail("tether::Instance::space",
         "making a Kokkos space would spoil the graph capture. Make the instance before the "
         "capture and its CaptureGuard");
  }
  m_space_copies.fetch_add(1, std::memory_order_relaxed);
  retain();
  return *m_space;
}

void InstanceState::release_space() noexcept {
  m_space_copies.fetch_sub(1, std::memory_order_relaxed);
  release();
}

void InstanceState::detach(const Where& where) {
  constexpr const char* call = "tether::Instance::detach";
  if (stream().owned()) return;
  if (m_lane->foreign()) {
    fail(call,
         "Tether cannot move a Kokkos space that it did not make. Build the instance from a "
         "StreamRef instead");
  }
  Runtime& owner = runtime();
  owner.outside_capture(call, [&] {
    Ref<Lane> lane = Lane::create(owner, stream().options(), where);
    order_after_all_work(lane->stream());
    if (m_space) m_space->bind(lane->stream().native());
    m_lane->resources().clear();
    stream().cache().abandon();
    leave_lane();
    m_lane = std::move(lane);
    ++stream().instances;
  });
}

/// Never touches the borrowed stream, which may be gone.
void InstanceState::order_after_all_work(const StreamState& next) {
  Runtime& owner = runtime();
  const DeviceScope scope(owner.driver, device());
  const bool events_die = !owner.driver.traits().events_outlive_streams;
  if (owner.marks.native() && !events_die) {
    const Events::Loan mark(owner.events, owner.events.record_mark(device()), device());
    return wait_on_stream(next, mark.get());
  }
  {
    const kokkos::FenceEvent event("Tether::Instance::detach");
    owner.driver.synchronize_device();
  }
  if (!events_die) return;
  owner.driver.settle_stream(stream().native());
  const LateErrors late;
  owner.census.for_each<EventState>(Kind::event,
                                    [&](EventState& event) { event.settle(stream()); });
}

void InstanceState::leave_lane() noexcept {
  --stream().instances;
  if (m_entry != nullptr) runtime().lanes.leave(*std::exchange(m_entry, nullptr));
}

void InstanceState::retire() noexcept {
  if (m_space && m_space_copies.load() != 0) {
    // Only in finalize. A View may yet run its elements' destructors on a surviving copy.
    m_space->bind(nullptr);
    runtime().keep_for_survivor(std::move(m_space));
  } else if (m_space && !m_lane->foreign()) {
    m_lane->park(std::move(m_space));
  }
  m_space.reset();
  // The stream's cache would keep the user's pool from ever going.
  if (m_own_pool) stream().cache().abandon();
  leave_lane();
  m_lane = {};
  m_pool = {};
  runtime().registry.totals().instances.subtract(1);
}

}  // namespace tether::detail
