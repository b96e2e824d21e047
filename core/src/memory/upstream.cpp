// SPDX-License-Identifier: Apache-2.0
#include "memory/upstream.hpp"

#include <cstdint>
#include <new>
#include <utility>

#include "memory/caching_stream.hpp"

namespace tether::detail {

Upstream::Upstream(DeviceContext& devices, int device, MemoryKind kind, Source source)
    : m_devices(devices),
      m_device(device),
      m_kind(kind),
      m_source(std::move(source)),
      m_reserved(&devices.process.reserved) {
  // The driver's pools work in stream order, and no user's stream may be touched for that.
  if (!is_driver_pool()) return;
  const StreamOptions options{.device = device};
  m_stream = devices.make<CachingStream>(devices, devices.streams.create(options), options,
                                         Origin::created);
  m_stream->set_finished();  // every call on it is followed by a wait
}

void Upstream::close() noexcept {
  while (!m_slabs.empty()) free(m_slabs.begin()->first);
  trim();
  m_stream = {};
  m_source.owner = {};
  m_source.allocate = nullptr;
  m_source.free = nullptr;
}

void Upstream::trim() noexcept {
  if (!m_source.owner) return;
  destroy_on(m_devices.driver, m_device, "trimming a native pool",
             [&] { m_devices.driver.trim_pool(m_source.native_pool); });
}

void* Upstream::allocate_claimed(std::size_t bytes) {
  void* slab = nullptr;
  try {
    slab = call_allocate(bytes);
  } catch (...) {
    m_claimed -= bytes;
    throw;
  }
  if (slab == nullptr) {
    m_claimed -= bytes;
    return nullptr;
  }
  const std::lock_guard lock(m_mutex);
  m_slabs.emplace(slab, bytes);
  m_reserved.add(bytes);
  return slab;
}

void Upstream::free(void* slab) noexcept {
  std::unique_lock lock(m_mutex);
  const auto found = m_slabs.extract(slab);
  lock.unlock();
  if (found.empty()) return;  // the user's function has called finalize
  const std::size_t bytes = found.mapped();
  call_free(slab, bytes);
  m_reserved.subtract(bytes);
  m_claimed -= bytes;
}

void* Upstream::call_allocate(std::size_t bytes) {
  Driver& driver = m_devices.driver;
  const DeviceScope scope(driver, m_device);
  if (m_is_users) return call_users_allocate(bytes);
  if (!is_driver_pool()) return driver.allocate(bytes, m_kind);
  void* slab = driver.allocate_from(m_source.native_pool, bytes, m_stream->native());
  try {
    driver.synchronize_stream(m_stream->native());
  } catch (...) {
    if (slab != nullptr) call_free(slab, bytes);
    throw;
  }
  return slab;
}

void* Upstream::call_users_allocate(std::size_t bytes) {
  void* slab = nullptr;
  try {
    slab = m_source.allocate(bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  } catch (const OutOfMemory&) {  // the function takes from another pool
    return nullptr;
  }
  if (reinterpret_cast<std::uintptr_t>(slab) % block_alignment == 0) return slab;
  call_free(slab, bytes);
  fail("tether::Pool",
       "the upstream function returned memory that is not aligned to 256 bytes. Use an aligned "
       "allocator, such as std::aligned_alloc");
}

void Upstream::call_free(void* slab, std::size_t bytes) noexcept {
  Driver& driver = m_devices.driver;
  if (driver.traits().poisons) driver.poison(slab, bytes, false);
  destroy_on(driver, m_device, "freeing memory", [&] {
    if (m_is_users) {
      m_source.free(slab, bytes);
    } else if (!is_driver_pool()) {
      driver.deallocate(slab, m_kind);
    } else {
      driver.deallocate_to_pool(slab, m_stream->native());
      driver.synchronize_stream(m_stream->native());
    }
  });
}

}  // namespace tether::detail
