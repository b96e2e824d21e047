// SPDX-License-Identifier: Apache-2.0
// The calls of HIP's runtime on AMD that the drop-in replaces. On NVIDIA, HIP calls CUDA.

#include <cstdio>

#include "handlers.hpp"

namespace tether::drop_in {
namespace {

constinit Library library{"libamdhip64"};
constexpr auto& cache = hip_cache;

/// A cache cannot serve this call exactly. But before ROCm 7, Kokkos takes all its Views from it by
/// default, so the user must hear why nothing gets faster.
Status allocate_in_stream(Cache& cache, const Call& call) {
  static std::atomic_flag told;
  if (cache.enabled && !told.test_and_set()) {
    std::fputs(
        "tether: this program calls hipMallocAsync, which the drop-in does not serve. If its Views "
        "come from there, build Kokkos with -DKokkos_ENABLE_IMPL_HIP_MALLOC_ASYNC=OFF.\n",
        stderr);
  }
  return cache.with_room(call);
}

}  // namespace

// clang-format off
#define CALLS(X) \
  /* The cache */ \
  X(hipMalloc, allocate<Kind::device>) X(hipMallocManaged, allocate_with_flags<Kind::managed>) \
  X(hipHostMalloc, allocate_with_flags<Kind::pinned>) X(hipHostAlloc, allocate_with_flags<Kind::pinned>) \
  X(hipMallocHost, allocate<Kind::pinned>) X(hipMemAllocHost, allocate<Kind::pinned>) \
  X(hipFree, free_on_device) X(hipHostFree, free_pinned) X(hipFreeHost, free_pinned) \
  X(hipFreeAsync, free_in_stream) X(hipMemGetInfo, memory_info) X(hipDeviceReset, destroy_context) \
  /* Calls that measure or change a block */ \
  X(hipMemGetAddressRange, (measure_block<1, 2>)) X(hipMemPtrGetInfo, (measure_block<1, 0>)) \
  X(hipPointerGetAttribute, get_attribute) X(hipDrvPointerGetAttributes, get_attributes) \
  X(hipPointerSetAttribute, change_block<2>) X(hipStreamAttachMemAsync, change_block<1>) \
  X(hipMemAdvise, change_block<0>) X(hipMemAdvise_v2, change_block<0>) \
  X(hipMemPrefetchAsync, change_block<0>) X(hipMemPrefetchAsync_v2, change_block<0>) \
  /* Graph captures */ \
  X(hipStreamBeginCapture, begin_capture<false>) X(hipStreamBeginCapture_spt, begin_capture<true>) \
  X(hipStreamBeginCaptureToGraph, begin_capture<false>) X(hipStreamDestroy, destroy_stream) \
  X(hipStreamEndCapture, end_capture<false>) X(hipStreamEndCapture_spt, end_capture<true>) \
  /* Other allocators */ \
  X(hipMallocAsync, allocate_in_stream) X(hipMallocFromPoolAsync, with_room) X(hipMemCreate, with_room) \
  X(hipExtMallocWithFlags, with_room) X(hipMallocPitch, with_room) X(hipMemAllocPitch, with_room) \
  X(hipMalloc3D, with_room) X(hipMallocArray, with_room) X(hipMalloc3DArray, with_room) \
  X(hipArrayCreate, with_room) X(hipArray3DCreate, with_room) X(hipHostRegister, with_room) \
  X(hipModuleLoad, with_room) X(hipModuleLoadData, with_room) X(hipGraphInstantiate, with_room) \
  X(hipGraphInstantiateWithFlags, with_room) X(hipGraphLaunch, with_room)
// clang-format on

CALLS(TETHER_REPLACE)

std::span<const Replacement> hip_replacements() noexcept {
  static constexpr Replacement all[]{CALLS(TETHER_LIST)};
  return all;
}

namespace {

constinit Vendor::Functions g_functions{hipFree_original,
                                        hipHostFree_original,
                                        hipMemGetInfo_original,
                                        {library, "hipDeviceSynchronize"},
                                        {library, "hipStreamIsCapturing"},
                                        {library, "hipThreadExchangeStreamCaptureMode"}};

class Hip final : public Vendor {
 public:
  Hip() : Vendor("HIP", g_functions) {}

  bool current(Context& context) override { return m_get_device(&context.device) == success; }
  /// Returns one more than the device to go back to, or 0 if the device stays.
  Word enter(const Context& context) override {
    int now = 0;
    m_get_device(&now);
    return now != context.device && m_set_device(context.device) == success ? now + 1 : 0;
  }
  void leave(Word previous) override {
    if (previous != 0) m_set_device(previous - 1);
  }
  Word attribute(Attribute which, Word address) override {
    const bool had_error = m_peek_at_error() != success;
    Word value = 0;
    if (hipPointerGetAttribute_original(&value, which, address) == success) return value;
    if (!had_error) clear_last_error();
    return 0;
  }
  std::size_t size_attribute_width() const override { return sizeof(std::uint32_t); }
  void clear_last_error() override { m_take_error(); }

 private:
  Function m_get_device{library, "hipGetDevice"}, m_set_device{library, "hipSetDevice"},
      m_peek_at_error{library, "hipPeekAtLastError"}, m_take_error{library, "hipGetLastError"};
};

}  // namespace

Cache& hip_cache() {
  static Cache& instance = *new Cache(*new Hip);  // never destroyed: frees come during exit too
  return instance;
}

}  // namespace tether::drop_in
