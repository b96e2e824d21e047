// SPDX-License-Identifier: Apache-2.0
#pragma once

// Converts between Tether's pools and streams and those of CCCL. CCCL 3.0 and earlier need
// LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE defined for the whole program.

#include <cuda_runtime_api.h>

#include <concepts>
#include <cstddef>
#include <cuda/memory_resource>
#include <memory>
#include <new>
#include <tether/cuda.hpp>
#include <tether/instance.hpp>
#include <utility>

#if __has_include(<cuda/stream>)
#include <cuda/stream>
#else
#include <cuda/stream_ref>
#endif
#if __has_include(<rmm/error.hpp>)
#include <rmm/error.hpp>
#endif

namespace tether {

namespace detail {
/// The std::bad_alloc that CCCL expects. If RMM is installed it is rmm::out_of_memory, which RMM's
/// failure callbacks catch.
#if __has_include(<rmm/error.hpp>)
using ResourceFull = rmm::out_of_memory;
#else
class ResourceFull : public std::bad_alloc {
 public:
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing): it only stores the text
  explicit ResourceFull(const char* message) : m_message(message) {}
  const char* what() const noexcept override { return m_message.what(); }

 private:
  std::runtime_error m_message;  // a string whose copies cannot throw
};
#endif
}  // namespace detail

/// Presents a Pool as a cuda::mr resource, which threads may share. An allocation may wait, as
/// described at Pool. When out of memory it throws std::bad_alloc, or rmm::out_of_memory if RMM's
/// headers are found. Deallocating is like destroying a MemorySpace View: it never waits and never
/// uses the stream, which may already have been destroyed.
template <class... Properties>
class PoolResource {
 public:
  /// Throws Error if `Properties` includes host_accessible but the pool's memory is neither pinned
  /// nor managed.
  explicit PoolResource(Pool<Cuda> pool = default_pool<Cuda>()) : m_pool(std::move(pool)) {
    const bool for_host = (std::same_as<Properties, cuda::mr::host_accessible> || ...);
    if (detail::Access::use(m_pool, call).memory_kind() == detail::MemoryKind::device && for_host) {
      detail::fail(call, "the host cannot reach this pool's memory. Use a pinned or managed pool");
    }
  }

  /// Throws Error for an alignment above 256.
  void* allocate_sync(std::size_t bytes, std::size_t alignment = detail::block_alignment) const {
    return take(bytes, alignment, {});
  }
  void* allocate(cuda::stream_ref stream, std::size_t bytes,
                 std::size_t alignment = detail::block_alignment) const {
    return take(bytes, alignment, {m_pool.device(), stream.get()});
  }
  /// A pointer that is not a live allocation is reported to the error handler.
  void deallocate_sync(void* data, std::size_t /*bytes*/,
                       std::size_t /*alignment*/ = 0) const noexcept {
    detail::run_or_report(call, [&] { detail::kokkos::ViewRecord::free_raw(data); });
  }
  void deallocate(cuda::stream_ref /*stream*/, void* data, std::size_t bytes,
                  std::size_t /*alignment*/ = 0) const noexcept {
    deallocate_sync(data, bytes);
  }

  // The same four functions, under the names that CCCL used before 3.1.
  void* allocate(std::size_t bytes, std::size_t alignment) const {
    return allocate_sync(bytes, alignment);
  }
  void* allocate_async(std::size_t bytes, std::size_t alignment, cuda::stream_ref stream) const {
    return allocate(stream, bytes, alignment);
  }
  void deallocate(void* data, std::size_t bytes, std::size_t /*alignment*/) const noexcept {
    deallocate_sync(data, bytes);
  }
  void deallocate_async(void* data, std::size_t bytes, std::size_t /*alignment*/,
                        cuda::stream_ref /*stream*/) const noexcept {
    deallocate_sync(data, bytes);
  }

  bool operator==(const PoolResource&) const = default;

  template <class Property>
    requires(std::same_as<Property, cuda::mr::device_accessible> ||
             (std::same_as<Property, Properties> || ...))
  friend void get_property(const PoolResource& /*resource*/, Property /*property*/) noexcept {}

 private:
  static constexpr const char* call = "tether::PoolResource";

  void* take(std::size_t bytes, std::size_t alignment, const detail::Placement& placement) const
      try {
    if (alignment > detail::block_alignment)
      detail::fail(call, "a pool aligns to 256 bytes. Ask for an alignment of 256 or less");
    detail::PoolBase& pool = detail::Access::use(m_pool, call);
    detail::ViewRequest request{bytes, call, pool.memory_kind(), &pool, placement, false, nullptr};
    auto& runtime = detail::runtime_of<Cuda>(call, Phase::workspaces);
    return detail::kokkos::ViewRecord::allocate_raw(detail::kokkos::allocate(runtime, request),
                                                    call);
  } catch (const OutOfMemory& error) {
    throw detail::ResourceFull(error.what());
  }

  Pool<Cuda> m_pool;
};

/// Creates a pool that takes its memory from a cuda::mr resource. If `resource` only refers to
/// another resource, as a resource_ref does, that other resource must outlive the pool. A
/// stream-ordered resource is used on a stream that the pool owns. Throws as Pool::create does.
template <class Resource>
Pool<Cuda> pool_on(Resource resource, const PoolOptions& options = {},
                   const detail::Where& where = detail::Where::current()) {
  constexpr std::size_t alignment = detail::block_alignment;
  const auto from = std::make_shared<Resource>(std::move(resource));
  const auto own = Stream<Cuda>::create({.device = options.device}, where);
  const auto allocate = [from, own](std::size_t bytes) {
    const cuda::stream_ref stream(own.native());
    void* data = nullptr;
    if constexpr (requires { from->allocate_async(bytes, alignment, stream); }) {
      data = from->allocate_async(bytes, alignment, stream);
    } else if constexpr (requires { from->allocate(stream, bytes, alignment); }) {
      data = from->allocate(stream, bytes, alignment);
    } else if constexpr (requires { from->allocate_sync(bytes, alignment); }) {
      data = from->allocate_sync(bytes, alignment);
    } else {
      data = from->allocate(bytes, alignment);
    }
    if (cudaStreamSynchronize(stream.get()) == cudaSuccess) return data;
    detail::fail("tether::pool_on", "cudaStreamSynchronize failed. Check earlier work for a fault");
  };
  const auto free = [from, own](void* data, std::size_t bytes) {
    const cuda::stream_ref stream(own.native());
    if constexpr (requires { from->deallocate_async(data, bytes, alignment, stream); }) {
      from->deallocate_async(data, bytes, alignment, stream);
    } else if constexpr (requires { from->deallocate(stream, data, bytes, alignment); }) {
      from->deallocate(stream, data, bytes, alignment);
    } else if constexpr (requires { from->deallocate_sync(data, bytes, alignment); }) {
      from->deallocate_sync(data, bytes, alignment);
    } else {
      from->deallocate(data, bytes, alignment);
    }
  };
  return Pool<Cuda>(allocate, free, options, where);
}

/// The stream of an Instance, a Stream or a StreamRef. Throws Error unless `handle` is valid().
template <class Handle>
  requires std::same_as<typename Handle::native_type, cudaStream_t>
cuda::stream_ref to_stream_ref(const Handle& handle) {
  return handle.native();
}

/// Throws as StreamRef's constructor does.
inline StreamRef<Cuda> from_stream_ref(cuda::stream_ref stream, int device = default_device) {
  return StreamRef<Cuda>(stream.get(), device);
}

}  // namespace tether
