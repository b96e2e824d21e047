// SPDX-License-Identifier: Apache-2.0
#include "instance/space_cache.hpp"

#include <utility>

#include "instance/recording.hpp"

namespace tether::detail {

SpaceCache::SpaceCache(MemoryContext& memory)
    : m_memory(memory), m_driver(memory.devices.driver), m_spares(m_driver.traits().device_count) {}

std::shared_ptr<SpaceObject> SpaceCache::lend(const StreamState& stream, bool may_make) {
  const int device = stream.device();
  std::unique_ptr<SpaceObject> space;
  if (const std::lock_guard lock(m_mutex); !m_spares[device].empty()) {
    space = std::move(m_spares[device].back());
    m_spares[device].pop_back();
  }
  if (!space) {
    if (!may_make) return nullptr;
    space = m_memory.with_room([&] { return make(stream); });
  }
  space->bind(stream.native());
  return {space.release(), [this, device](SpaceObject* lent) { give(lent, device); }};
}

std::unique_ptr<SpaceObject> SpaceCache::make(const StreamState& stream) {
  DeviceContext& devices = m_memory.devices;
  if (devices.process.reserved.now() != 0 &&
      devices.memory_info(stream.device()).free < tuning::room_for_kokkos_object) {
    m_memory.make_room();
    if (!devices.process.alive(Phase::instances)) fail_finalized("tether::Instance");
  }
  const DeviceScope scope(m_driver, stream.device());
  const std::lock_guard making(m_making);
  const Recording::Scope unobserved(nullptr);  // Kokkos's set-up is not a captured function's work
  return m_driver.make_space(stream.native());
}

void SpaceCache::give(SpaceObject* space, int device) noexcept {
  space->bind(nullptr);  // the one stream that outlives all others
  const std::lock_guard lock(m_mutex);
  m_spares[device].emplace_back(space);
}

void SpaceCache::release_survivors() noexcept {
  m_survivors.clear();
  trim();
}

void SpaceCache::trim() noexcept {
  for (int device = 0; device < m_driver.traits().device_count; ++device) {
    std::unique_lock lock(m_mutex);
    auto spares = std::exchange(m_spares[device], {});
    lock.unlock();
    if (spares.empty()) continue;
    destroy_on(m_driver, device, "destroying a Kokkos space", [&] { spares.clear(); });
  }
}

}  // namespace tether::detail
