// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "device/stream_state.hpp"

namespace tether::detail {

/// Owns a pool's slabs.
class Upstream {
 public:
  Upstream(DeviceContext& devices, int device, MemoryKind kind, Source source);

  /// The bytes that are reserved, or are being allocated.
  std::size_t claimed() const noexcept { return m_claimed; }
  /// Adds `bytes` to claimed(), unless another thread has changed that since it was `seen`.
  bool claim(std::size_t seen, std::size_t bytes) noexcept {
    return m_claimed.compare_exchange_strong(seen, seen + bytes);
  }
  /// Returns null, and drops the claim, if the source refuses.
  void* allocate_claimed(std::size_t bytes);
  void free(void* slab) noexcept;
  /// Makes a driver pool of Tether's give back what it caches.
  void trim() noexcept;
  /// Frees the slabs that are left, and lets go of the source.
  void close() noexcept;

  const PeakCounter& reserved() const noexcept { return m_reserved; }
  bool is_users() const noexcept { return m_is_users; }
  bool is_driver_pool() const noexcept { return m_source.native_pool != nullptr; }
  /// Whether a free may wait for the whole device. A user's function is assumed to.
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
  Source m_source;
  bool m_is_users = static_cast<bool>(m_source.allocate);
  Ref<StreamState> m_stream;
  PeakCounter m_reserved;
  std::atomic<std::size_t> m_claimed{0};
  std::mutex m_mutex;
  std::unordered_map<void*, std::size_t> m_slabs;
};

}  // namespace tether::detail
