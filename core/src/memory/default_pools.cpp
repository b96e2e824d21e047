// SPDX-License-Identifier: Apache-2.0
#include "memory/default_pools.hpp"

#include <utility>

#include "memory/native_pool.hpp"
#include "memory/pool_state.hpp"

namespace tether::detail {

DefaultPools::DefaultPools(MemoryContext& context, int device_count)
    : m_context(context), m_places(device_count) {}

DefaultPools::~DefaultPools() = default;

Ref<PoolState> DefaultPools::make(int device, MemoryKind kind) {
  const Settings& settings = m_context.settings;
  DeviceContext& devices = m_context.devices;
  const std::size_t capacity = devices.capacity(device);
  PoolOptions options{.device = device,
                      .pinned = kind == MemoryKind::pinned,
                      .keep_slabs = settings.keep_slabs,
                      .managed = kind == MemoryKind::managed};
  if (const auto& set = settings.max_bytes) options.max_bytes = set->bytes(capacity);
  if (const auto& set = settings.max_pending_bytes)
    options.max_pending_bytes = set->bytes(capacity);
  if (const auto& set = settings.max_cached_bytes) options.max_cached_bytes = set->bytes(capacity);
  Source source;
  if (settings.driver_upstream && kind == MemoryKind::device &&
      !devices.driver.traits().host_memory) {
    source.owner = devices.make<NativePoolState>(devices, device, Where{});
    source.native_pool = source.owner->native();
  }
  auto pool = devices.make<PoolState>(m_context, options, std::move(source), Where{});
  pool->set_role(PoolState::Role::is_default);
  return pool;
}

PoolState& DefaultPools::get(int device, MemoryKind kind, Ref<PoolState>& holder) {
  Place& place = m_places[device][static_cast<std::size_t>(kind)];
  if (place.replaced.load(std::memory_order_acquire)) {
    const std::lock_guard lock(m_mutex);
    return *(holder = place.users);
  }
  PoolState* found = place.own.load(std::memory_order_acquire);
  if (found != nullptr) return *found;
  Ref<PoolState> made = make(device, kind);
  return place.own.compare_exchange_strong(found, made.get()) ? *made.leak() : *found;
}

void DefaultPools::replace(PoolState& pool) {
  Place& place = m_places[pool.device()][static_cast<std::size_t>(pool.memory_kind())];
  {
    const std::lock_guard lock(m_mutex);
    if (place.users) place.users->set_role(PoolState::Role::users);
    if (PoolState* own = place.own) own->set_role(PoolState::Role::replaced);
    pool.set_role(PoolState::Role::is_default);
    place.users = Ref(pool);
    place.replaced = &pool != place.own;
  }
  m_context.evict_from_streams();  // their caches would keep the earlier pool from ever going
}

void DefaultPools::release(int device) noexcept {
  for (Place& place : m_places[device]) {
    place.replaced = false;
    place.users = {};
    if (PoolState* pool = place.own.exchange(nullptr)) pool->release();
  }
}

}  // namespace tether::detail
