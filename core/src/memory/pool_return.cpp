// How a pool gives slabs back to its upstream.

#include <algorithm>
#include <optional>

#include "collect/wait.hpp"
#include "memory/pool_state.hpp"

namespace tether::detail {

/// Says whether there was one. With a label it first waits for the device, if the free would:
/// a driver that waits in a free blocks every other thread's launches, and cannot say why.
bool PoolState::return_empty_slabs(const char* label, std::size_t bytes) {
  DeviceContext& devices = m_context.devices;
  const CaptureGate::Section section(devices.gate);
  // Finalize closes the gate too, and its hooks may run out of memory.
  if (label != nullptr && !section && devices.process.collecting) return false;
  if (m_arena.bytes_in_empty_slabs() == 0) return false;
  std::optional<WaitLog::Scope> logged;
  if (label != nullptr && m_upstream->free_may_wait()) {
    logged.emplace(devices.process.waits, label);
    Wait(devices, m_context.collector, label,
         "returning plain memory waits for the whole device, and some work has not ended. Use "
         "keep_slabs, or a driver pool as the upstream")
        .as_part_of_logged_wait()
        .all_work();
  }
  const Turn returning(m_returning);
  const std::vector<Slab> slabs = m_arena.remove_empty_slabs(bytes);
  if (m_caching) m_policy.note_returned(slabs);
  for (const Slab& slab : slabs) m_upstream->free(slab.data);
  return !slabs.empty();
}

void PoolState::release_unused() {
  m_context.devices.outside_capture("tether::Pool::release_unused", [&] {
    const auto logged = m_context.devices.log_wait("Tether::release_unused");
    Wait wait(m_context.devices, m_context.collector, "");
    wait.as_part_of_logged_wait().drain();
    m_context.release_after_work(wait);
    trim();
  });
}

void PoolState::trim() {
  flush_thread_caches();
  return_empty_slabs(nullptr);
  m_upstream->trim();
  m_policy.reset(m_taken.now() + m_pending.now());
}

std::size_t PoolState::max_cached_bytes() const noexcept {
  if (m_options.keep_slabs) return SIZE_MAX;
  if (m_role == Role::replaced) return 0;
  const std::size_t share = m_device_capacity / tuning::device_share_divisor;
  return m_options.max_cached_bytes.value_or(
      m_upstream->is_own_driver_pool() ? std::min(share, tuning::cached_above_driver_pool) : share);
}

bool PoolState::may_cache_too_much() const noexcept {
  return m_upstream->reserved().now() > max_cached_bytes();
}

bool PoolState::can_spare_memory() {
  const PoolStats now = stats();
  return !m_upstream->is_users() && now.bytes_reserved > now.bytes_in_use;
}

void PoolState::return_excess(bool may_wait) {
  const auto excess = [&](std::size_t cached_by_streams) {
    const std::size_t unused = m_upstream->reserved().now() + cached_by_streams;
    const std::size_t kept = m_taken.now() + m_pending.now() + max_cached_bytes();
    return unused - std::min(unused, kept);
  };
  if (!may_cache_too_much() || excess(m_context.bytes_cached_by_streams(this)) == 0) return;
  m_context.reclaim_from_streams(this);
  flush_thread_caches();
  if (excess(0) == 0 || m_arena.bytes_in_empty_slabs() == 0) return;
  if (!m_upstream->free_may_wait() || m_context.collector.finds_devices_idle()) {
    return_empty_slabs(nullptr, excess(0));
  } else if (may_wait && m_role != Role::replaced) {
    return_empty_slabs("Tether::return_slabs", excess(0));
  }
}

void PoolState::retire() noexcept {
  flush_thread_caches();
  m_arena.close();
  if (m_upstream->free_may_wait() && !m_upstream->is_users() && m_upstream->reserved().now() != 0) {
    m_context.deferred.add([upstream = m_upstream] { upstream->close(); });
  } else {
    m_upstream->close();
  }
}

}  // namespace tether::detail
