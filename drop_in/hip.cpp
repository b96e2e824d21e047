// SPDX-License-Identifier: Apache-2.0
// The calls of HIP's runtime on AMD that the drop-in replaces. On NVIDIA, HIP calls CUDA.

#include <cstdio>

#include "handlers.hpp"

namespace tether::drop_in {
namespace {

// clang-format off
constinit Vendor g_hip{
    .name = "HIP", .contexts_share_memory = false, .size_attribute_width = sizeof(std::uint32_t),
    .free{"hipFree"}, .free_pinned{"hipHostFree"}, .memory_info{"hipMemGetInfo"},
    .get_attribute{"hipPointerGetAttribute"}, .get_context{"hipGetDevice"},
    .set_context{"hipSetDevice"}, .get_device{"hipGetDevice"}, .synchronize{"hipDeviceSynchronize"},
    .is_capturing{"hipStreamIsCapturing"}, .exchange_capture_mode{"hipThreadExchangeStreamCaptureMode"},
    .peek_at_error{"hipPeekAtLastError"}, .clear_error{"hipGetLastError"}};
// clang-format on

Cache& cache() {
  static Cache& instance = *new Cache(g_hip);  // never destroyed: frees come during exit too
  return instance;
}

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
  X(hipMalloc, allocate, device, false) X(hipMallocManaged, allocate, managed, true) \
  X(hipHostMalloc, allocate, pinned, true) X(hipHostAlloc, allocate, pinned, true) \
  X(hipMallocHost, allocate, pinned, false) X(hipMemAllocHost, allocate, pinned, false) \
  X(hipFree, &Cache::free, device | managed) X(hipHostFree, &Cache::free, pinned) X(hipFreeHost, &Cache::free, pinned) \
  X(hipFreeAsync, &Cache::free, 0) X(hipMemGetInfo, &Cache::memory_info) X(hipDeviceReset, destroy_context) \
  /* Calls that measure or change a block */ \
  X(hipMemGetAddressRange, measure_block, 1, 2) X(hipMemPtrGetInfo, measure_block, 1, 0) \
  X(hipPointerGetAttribute, get_attribute) X(hipDrvPointerGetAttributes, get_attributes) \
  X(hipPointerSetAttribute, change_block, 2) X(hipStreamAttachMemAsync, change_block, 1) \
  X(hipMemAdvise, change_block, 0) X(hipMemAdvise_v2, change_block, 0) \
  X(hipMemPrefetchAsync, change_block, 0) X(hipMemPrefetchAsync_v2, change_block, 0) \
  /* Graph captures */ \
  X(hipStreamBeginCapture, begin_capture, legacy) X(hipStreamBeginCapture_spt, begin_capture, per_thread) \
  X(hipStreamBeginCaptureToGraph, begin_capture, legacy) X(hipStreamDestroy, end_capture, legacy) \
  X(hipStreamEndCapture, end_capture, legacy) X(hipStreamEndCapture_spt, end_capture, per_thread) \
  /* Other allocators */ \
  X(hipMallocAsync, allocate_in_stream) X(hipMallocFromPoolAsync, with_room) X(hipMemCreate, with_room) \
  X(hipExtMallocWithFlags, with_room) X(hipMallocPitch, with_room) X(hipMemAllocPitch, with_room) \
  X(hipMalloc3D, with_room) X(hipMallocArray, with_room) X(hipMalloc3DArray, with_room) \
  X(hipArrayCreate, with_room) X(hipArray3DCreate, with_room) X(hipHostRegister, with_room) \
  X(hipModuleLoad, with_room) X(hipModuleLoadData, with_room) X(hipGraphInstantiate, with_room) \
  X(hipGraphInstantiateWithFlags, with_room) X(hipGraphLaunch, with_room)
// clang-format on

CALLS(TETHER_REPLACE)
constexpr Replacement all[]{CALLS(TETHER_LIST)};
constinit const std::span<const Replacement> hip_replacements = all;

}  // namespace tether::drop_in
