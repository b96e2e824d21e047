#include "runtime/runtime.hpp"

#include <algorithm>
#include <string>
#include <tether/error.hpp>

namespace tether::detail {

Runtime::Runtime(Registry& owner, std::unique_ptr<Driver> calls, const Settings& chosen)
    : m_driver(std::move(calls)),
      registry(owner),
      driver(*m_driver),
      settings(chosen),
      events(driver, owner.totals().events),
      marks(driver, events, owner.gate(), chosen.thread_marks),
      collector(driver, events, marks, owner.gate()),
      streams(driver, owner.totals().streams),
      spaces(driver, events),
      m_default_pools(driver.traits().device_count) {
  // Kokkos's default instance may use any View.
  if (driver.traits().space_objects) marks.use_device(driver.kokkos_device());
}

Runtime::~Runtime() {
  for (Block* block : m_pinned) block->release();
}

int Runtime::use_device(int device, const char* call) {
  const int count = driver.traits().device_count;
  if (device == default_device) device = count == 1 ? 0 : driver.kokkos_device();
  if (device < 0 || device >= count) {
    fail(call, "there is no " + std::string(driver.traits().name) + " device " +
                   std::to_string(device) + ". Pass a number from 0 to " +
                   std::to_string(count - 1));
  }
  marks.use_device(device);
  return device;
}

PoolState& Runtime::default_pool(int device, bool pinned) {
  std::atomic<PoolState*>& place = m_default_pools[device][pinned ? 1 : 0];
  PoolState* found = place.load(std::memory_order_acquire);
  if (found != nullptr) return *found;
  auto made = make<PoolState>(PoolOptions{.device = device, .pinned = pinned}, Source{}, Where{});
  return place.compare_exchange_strong(found, made.get()) ? *made.leak() : *found;
}

void Runtime::release_default_pools() noexcept {
  for (auto& pools : m_default_pools) {
    for (auto& place : pools) {
      if (PoolState* pool = place.exchange(nullptr)) pool->release();
    }
  }
}

void Runtime::defer(std::unique_ptr<Payload> object) noexcept {
  const std::lock_guard lock(m_mutex);
  m_deferred.push_back(std::move(object));
}

void Runtime::destroy_deferred(std::size_t allowed) noexcept {
  std::unique_lock lock(m_mutex);
  if (m_deferred.size() <= allowed) return;
  std::vector<std::unique_ptr<Payload>> objects = std::exchange(m_deferred, {});
  lock.unlock();
  const kokkos::FenceEvent event("Tether::free_deferred");
  objects.clear();
}

void Runtime::bound_deferred() noexcept {
  constexpr std::size_t max_deferred = 16;
  if (const CaptureGate::Passage passage(registry.gate()); passage) destroy_deferred(max_deferred);
}

std::size_t Runtime::bytes_cached_by_streams(const PoolState* pool) noexcept {
  std::size_t bytes = 0;
  census.for_each<StreamState>(Kind::stream,
                               [&](StreamState& stream) { bytes += stream.cache().bytes(pool); });
  return bytes;
}

void Runtime::abandon_unused_streams(const PoolState& pool, std::size_t allowed) noexcept {
  std::size_t bytes = 0;
  census.for_each<StreamState>(Kind::stream, [&](StreamState& stream) {
    if (stream.instances.load() != 0) return;
    bytes += stream.cache().bytes(&pool);
    if (bytes > allowed) stream.cache().abandon();
  });
}

void Runtime::reclaim_from_streams() noexcept {
  const std::uint64_t epoch = collector.finished_epoch();
  census.for_each<StreamState>(
      Kind::stream, [&](StreamState& stream) { stream.cache().release_finished(epoch); });
}

void Runtime::collect() {
  const CaptureGate::Passage passage(registry.gate());
  if (!passage) return;
  collector.collect(Close::if_any);
  if (const std::lock_guard lock(m_mutex); m_deferred.empty()) return;
  // A mark that is done at once shows an idle device, on which freeing has nothing to wait for.
  if (collector.finishes_within({})) destroy_deferred();
}

void Runtime::outside_capture(const char* name, const std::function<void()>& call) {
  const CaptureGate::Passage passage(registry.gate());
  if (passage) {
    call();
  } else if (registry.collecting()) {
    fail(name, "it would spoil a graph capture. Call it after the CaptureGuard has ended");
  }
}

void Runtime::release_unused() {
  outside_capture("tether::release_unused", [&] {
    std::uint64_t drops = 0;
    do {
      collector.drain();
      drops = Inbox::pushes_by_this_thread();
      lanes.forget_idle();
      for (Lane* lane : spare_lanes.take_all()) lane->end();
      for (const Ref<Lane>& lane : census.held<Lane>(Kind::lane)) lane->release_unused();
      reclaim_from_streams();
    } while (drops != Inbox::pushes_by_this_thread() && can_collect());
    for (const Ref<PoolState>& pool : census.held<PoolState>(Kind::pool)) pool->trim();
    destroy_deferred();
    spaces.trim();
    events.trim();
    streams.trim();
    driver.trim(false);
  });
}

void Runtime::keep_for_survivor(std::shared_ptr<SpaceObject> space) {
  m_survivors_spaces.push_back(std::move(space));
}

void Runtime::release_survivors_spaces() noexcept {
  m_survivors_spaces.clear();
  spaces.trim();
  destroy_deferred();
}

PoolStats memory_stats(const Gauge& taken, const Gauge& pending, const Gauge& reserved,
                       std::size_t cached_by_streams) noexcept {
  // The counts are read at different moments while other threads run.
  const std::size_t in_use = std::max(taken.now(), cached_by_streams) - cached_by_streams;
  return {in_use, pending.now(), reserved.now(), taken.peak(), pending.peak(), reserved.peak()};
}

}  // namespace tether::detail
