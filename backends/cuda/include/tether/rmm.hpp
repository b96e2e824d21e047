// SPDX-License-Identifier: Apache-2.0
#pragma once

// Lets RMM and Tether share one pool of memory. To make RMM allocate from Tether, use RmmResource.
// To make Tether allocate from RMM, call pool_on(rmm::device_async_resource_ref(resource)). An
// rmm::cuda_stream_view converts to a cuda::stream_ref, so from_stream_ref accepts it.

#include <cstddef>
#include <rmm/resource_ref.hpp>
#include <tether/cccl.hpp>

// RMM's base class for resources moved in 25.12, and was removed in 26.06.
#if __has_include(<rmm/mr/device_memory_resource.hpp>)
#include <rmm/mr/device_memory_resource.hpp>
#define TETHER_RMM_HAS_BASE_CLASS
#elif __has_include(<rmm/mr/device/device_memory_resource.hpp>)
#include <rmm/mr/device/device_memory_resource.hpp>
#define TETHER_RMM_HAS_BASE_CLASS
#endif

namespace tether {

/// Presents a Pool as an RMM resource, which behaves as PoolResource does. When out of memory it
/// throws rmm::out_of_memory.
#ifndef TETHER_RMM_HAS_BASE_CLASS
using RmmResource = PoolResource<>;
#else
class RmmResource final : public rmm::mr::device_memory_resource {
 public:
  explicit RmmResource(const Pool<Cuda>& pool = default_pool<Cuda>()) : m_resource(pool) {}

 private:
  void* do_allocate(std::size_t bytes, rmm::cuda_stream_view stream) override {
    return bytes == 0 ? nullptr : m_resource.allocate(cuda::stream_ref(stream.value()), bytes);
  }
  void do_deallocate(void* data, std::size_t bytes,
                     rmm::cuda_stream_view /*stream*/) noexcept override {
    m_resource.deallocate_sync(data, bytes);
  }
  bool do_is_equal(const rmm::mr::device_memory_resource& other) const noexcept override {
    const auto* same = dynamic_cast<const RmmResource*>(&other);
    return same != nullptr && same->m_resource == m_resource;
  }

  PoolResource<> m_resource;
};
#endif

}  // namespace tether
