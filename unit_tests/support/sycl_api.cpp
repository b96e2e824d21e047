// SPDX-License-Identifier: Apache-2.0
#include <malloc.h>

#include <tether/sycl.hpp>

#include "native_api.hpp"

namespace tether::test {
namespace {

class SyclApi final : public NativeApi {
  static sycl::queue& queue(void* stream) { return *static_cast<sycl::queue*>(stream); }
  static sycl::queue new_queue() {
#ifdef KOKKOS_ENABLE_SYCL
    if (Kokkos::is_initialized()) {
      return sycl::queue(Kokkos::SYCL().sycl_queue().get_device(),
                         sycl::property::queue::in_order());
    }
#endif
    return sycl::queue(sycl::property::queue::in_order());
  }

 public:
  std::string missing() override { return sycl::device::get_devices().empty() ? "none" : ""; }
  void* create_stream(int /*priority*/) override { return new sycl::queue(new_queue()); }
  void destroy_stream(AnyStream /*stream*/) override {}  // it goes with its last copy
  void synchronize(AnyStream stream) override { queue(stream).wait_and_throw(); }
  void callback(AnyStream stream, std::function<void()> function) override {
    queue(stream).submit([&](sycl::handler& handler) { handler.host_task(std::move(function)); });
  }
  void fill(AnyStream stream, void* data, unsigned char value, std::size_t bytes) override {
    queue(stream).memset(data, value, bytes);
  }
  void copy(AnyStream stream, void* to, const void* from, std::size_t bytes) override {
    queue(stream).memcpy(to, from, bytes);
  }
  void* allocate(std::size_t bytes, bool pinned) override {
    return sycl::aligned_alloc(256, bytes, new_queue(),
                               pinned ? sycl::usm::alloc::host : sycl::usm::alloc::device);
  }
  void free(void* data, bool /*pinned*/) override { sycl::free(data, new_queue()); }

  std::string device_name() override {
    return new_queue().get_device().get_info<sycl::info::device::name>();
  }
  /// Right for a CPU device, which allocates from the heap.
  std::size_t bytes_in_use() override {
    const auto heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
  }
  void* allocate_async(AnyStream stream, std::size_t bytes) override {
    return sycl::malloc_device(bytes, queue(stream));
  }
  void free_async(AnyStream stream, void* data) override { sycl::free(data, queue(stream)); }
};

}  // namespace

template <>
NativeApi& native_api<Sycl>() {
  static SyclApi instance;
  return instance;
}

}  // namespace tether::test
