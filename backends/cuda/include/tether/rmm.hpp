#pragma once

// One budget for a program with RMM and Tether, whichever of the two keeps it. With RMM's, call
// pool_on(rmm::device_async_resource_ref(resource)). A cuda_stream_view is a cuda::stream_ref.

#include <cstddef>
#include <rmm/error.hpp>
#include <rmm/mr/device/device_memory_resource.hpp>
#include <rmm/resource_ref.hpp>
#include <tether/cccl.hpp>

namespace tether {

/// A pool as an RMM resource, with the rules of PoolResource. It throws rmm::out_of_memory.
class RmmResource final : public rmm::mr::device_memory_resource {
 public:
  explicit RmmResource(const Pool<Cuda>& pool = default_pool<Cuda>()) : m_resource(pool) {}

 private:
  void* do_allocate(std::size_t bytes, rmm::cuda_stream_view stream) override try {
    return bytes == 0 ? nullptr : m_resource.allocate(cuda::stream_ref(stream.value()), bytes);
  } catch (const OutOfMemory& error) {
    throw rmm::out_of_memory(error.what());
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

}  // namespace tether
