// SPDX-License-Identifier: Apache-2.0
#pragma once

// RMM's pool, whose header and constructor differ between RMM's releases.

#include <cstddef>
#include <tether/rmm.hpp>

#if __has_include(<rmm/mr/pool_memory_resource.hpp>)
#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>
#else
#include <rmm/mr/device/cuda_memory_resource.hpp>
#include <rmm/mr/device/pool_memory_resource.hpp>
#endif

namespace tether::test {

class RmmPool {
 public:
  explicit RmmPool(std::size_t initial, std::optional<std::size_t> most = {})
      : m_pool(rmm::device_async_resource_ref(m_upstream), initial, most) {}

  rmm::device_async_resource_ref ref() { return m_pool; }
  void* allocate(rmm::cuda_stream_view stream, std::size_t bytes) {
    return allocate_from(m_pool, stream, bytes);
  }
  void deallocate(rmm::cuda_stream_view stream, void* data, std::size_t bytes) {
    free_to(m_pool, stream, data, bytes);
  }

 private:
  // Before 25.12, the stream is the last argument.
  static void* allocate_from(auto& pool, rmm::cuda_stream_view stream, std::size_t bytes) {
    if constexpr (requires { pool.allocate(bytes, stream); }) {
      return pool.allocate(bytes, stream);
    } else {
      return pool.allocate(stream, bytes, detail::block_alignment);
    }
  }
  static void free_to(auto& pool, rmm::cuda_stream_view stream, void* data, std::size_t bytes) {
    if constexpr (requires { pool.deallocate(data, bytes, stream); }) {
      pool.deallocate(data, bytes, stream);
    } else {
      pool.deallocate(stream, data, bytes, detail::block_alignment);
    }
  }

  rmm::mr::cuda_memory_resource m_upstream;
#ifdef TETHER_RMM_HAS_BASE_CLASS
  rmm::mr::pool_memory_resource<rmm::mr::cuda_memory_resource> m_pool;
#else
  rmm::mr::pool_memory_resource m_pool;
#endif
};

}  // namespace tether::test
