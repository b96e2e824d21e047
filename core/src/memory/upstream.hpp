#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "device/context.hpp"

namespace tether::detail {

/// Owns a pool's slabs, within its limit.
class Upstream {
 public:
  Upstream(DeviceContext& devices, int device, MemoryKind kind, std::size_t limit, Source source);

  /// Returns null if the limit or the source refuses.
  void* allocate(std::size_t bytes);
  void free(void* slab) noexcept;
  /// Makes a driver pool of Tether's give back what it caches.
  void trim() noexcept;
  /// Frees the slabs that are left, and lets go of the source.
  void close() noexcept;

  /// The bytes left below the limit.
  std::size_t room() const noexcept { return m_limit - m_claimed; }
  const PeakCounter& reserved() const noexcept { return m_reserved; }
  bool is_users() const noexcept { return m_is_users; }
  bool is_own_driver_pool() const noexcept { return m_owns_driver_pool; }
  bool is_driver_pool() const noexcept { return m_source.native_pool != nullptr; }
  /// Nothing is known of a user's function, so that may too.
  bool free_may_wait() const noexcept {
    const DriverTraits& traits = m_devices.driver.traits();
    return !is_driver_pool() && (m_is_users ? !traits.host_memory : traits.frees_wait);
  }

 private:
  void* call_allocate(std::size_t bytes);
  void* call_users_allocate(std::size_t bytes);
  void call_free(void* slab, std::size_t bytes) noexcept;

  DeviceContext& m_devices;
  int m_device;
  MemoryKind m_kind;
  std::size_t m_limit;
  Source m_source;
  bool m_is_users = static_cast<bool>(m_source.allocate);
  bool m_owns_driver_pool = static_cast<bool>(m_source.owner);
  void* m_stream = nullptr;
  PeakCounter m_reserved;
  std::atomic<std::size_t> m_claimed{0};  // reserved, or being allocated
  std::mutex m_mutex;
  std::unordered_map<void*, std::size_t> m_slabs;
};

}  // namespace tether::detail
