#include "instance/space_cache.hpp"

#include <utility>

#include "base/late_errors.hpp"

namespace tether::detail {

SpaceCache::SpaceCache(Driver& driver, Events& events)
    : m_driver(driver), m_events(events), m_spares(driver.traits().device_count) {}

std::shared_ptr<SpaceObject> SpaceCache::lend(const StreamState& stream, bool may_make) {
  const int device = stream.device();
  std::unique_ptr<SpaceObject> space;
  if (const std::lock_guard lock(m_mutex); !m_spares[device].empty()) {
    space = std::move(m_spares[device].back());
    m_spares[device].pop_back();
  }
  if (!space) {
    if (!may_make) return nullptr;
    space = make(stream);
  }
  space->bind(stream.native());
  return {space.release(), [this, device](SpaceObject* lent) { give(lent, device); }};
}

std::unique_ptr<SpaceObject> SpaceCache::make(const StreamState& stream) {
  const DeviceScope scope(m_driver, stream.device());
  std::unique_lock making(m_making);
  std::unique_ptr<SpaceObject> space = m_driver.make_space();
  making.unlock();
  // Kokkos zeroes the scratch memory on the null stream, which a non-blocking stream would
  // overtake.
  const Events::Loan zeroed(m_events, m_events.record(stream.device(), nullptr), stream.device());
  m_driver.stream_wait(stream.native(), zeroed.get());
  const std::lock_guard lock(m_mutex);
  m_by_identity.emplace(space->identity(), space.get());
  return space;
}

void SpaceCache::give(SpaceObject* space, int device) noexcept {
  space->bind(nullptr);  // the one stream that outlives all others
  const std::lock_guard lock(m_mutex);
  m_spares[device].emplace_back(space);
}

SpaceObject* SpaceCache::find(const void* identity) {
  const std::lock_guard lock(m_mutex);
  const auto found = m_by_identity.find(identity);
  return found == m_by_identity.end() ? nullptr : found->second;
}

void SpaceCache::trim() noexcept {
  for (int device = 0; device < m_driver.traits().device_count; ++device) {
    std::unique_lock lock(m_mutex);
    auto spares = std::exchange(m_spares[device], {});
    for (const auto& space : spares) m_by_identity.erase(space->identity());
    lock.unlock();
    if (spares.empty()) continue;
    destroy_on(m_driver, device, "destroying a Kokkos space", [&] { spares.clear(); });
  }
}

}  // namespace tether::detail
