#include <cstdint>
#include <new>
#include <tether/detail/block.hpp>
#include <tether/detail/upstream.hpp>
#include <tether/error.hpp>
#include <utility>

#include "runtime/runtime.hpp"

namespace tether::detail {

Upstream::Upstream(Runtime& runtime, const PoolOptions& options, Source source)
    : m_runtime(runtime),
      m_options(options),
      m_source(std::move(source)),
      m_reserved(&runtime.registry.totals().reserved) {
  // The driver's pools work in stream order, and no user's stream may be touched for that.
  if (m_source.native_pool != nullptr) {
    m_stream = runtime.streams.create({.device = options.device});
  }
}

Upstream::~Upstream() {
  while (!m_slabs.empty()) free(m_slabs.begin()->first);
  if (m_stream != nullptr) m_runtime.streams.give(m_stream, {.device = m_options.device}, true);
}

std::size_t Upstream::room() {
  const std::lock_guard lock(m_mutex);
  return m_options.max_bytes - m_claimed;
}

bool Upstream::can_never_give(std::size_t bytes) const {
  constexpr std::size_t fits_any_device = std::size_t{1} << 30U;
  if (bytes > m_options.max_bytes) return true;
  if (bytes <= fits_any_device || is_users() || m_options.pinned) return false;
  const DeviceScope scope(m_runtime.driver, m_options.device);
  return bytes > m_runtime.driver.device_capacity();
}

bool Upstream::free_waits_for_device() const noexcept {
  return m_source.native_pool == nullptr && !is_users() && !m_runtime.driver.traits().host_memory;
}

void* Upstream::allocate(std::size_t bytes) {
  std::unique_lock lock(m_mutex);
  if (bytes > m_options.max_bytes - m_claimed) return nullptr;
  m_claimed += bytes;
  lock.unlock();
  void* slab = nullptr;
  try {
    slab = call_allocate(bytes);
  } catch (...) {
    lock.lock();
    m_claimed -= bytes;
    throw;
  }
  lock.lock();
  if (slab == nullptr) {
    m_claimed -= bytes;
    return nullptr;
  }
  m_slabs.emplace(slab, bytes);
  m_reserved.add(bytes);
  return slab;
}

void Upstream::free(void* slab) noexcept {
  std::unique_lock lock(m_mutex);
  const std::size_t bytes = m_slabs.extract(slab).mapped();
  lock.unlock();
  call_free(slab, bytes);
  lock.lock();
  m_claimed -= bytes;
  m_reserved.subtract(bytes);
}

void* Upstream::call_allocate(std::size_t bytes) {
  Driver& driver = m_runtime.driver;
  const DeviceScope scope(driver, m_options.device);
  if (is_users()) return call_users_allocate(bytes);
  if (m_source.native_pool == nullptr) return driver.allocate(bytes, m_options.pinned);
  void* slab = driver.allocate_from(m_source.native_pool, bytes, m_stream);
  try {
    driver.synchronize_stream(m_stream);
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
  }
  if (reinterpret_cast<std::uintptr_t>(slab) % block_alignment == 0) return slab;
  call_free(slab, bytes);
  fail("tether::Pool",
       "the upstream function returned memory that is not aligned to 256 bytes. Use an aligned "
       "allocator, such as std::aligned_alloc");
}

void Upstream::call_free(void* slab, std::size_t bytes) noexcept {
  Driver& driver = m_runtime.driver;
  if (driver.traits().poisons) driver.poison(slab, bytes, false);
  destroy_on(driver, m_options.device, "freeing memory", [&] {
    if (is_users()) {
      m_source.free(slab, bytes);
    } else if (m_source.native_pool == nullptr) {
      driver.deallocate(slab, m_options.pinned);
    } else {
      driver.deallocate_to_pool(slab, m_stream);
      driver.synchronize_stream(m_stream);
    }
  });
}

}  // namespace tether::detail
