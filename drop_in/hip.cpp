// SPDX-License-Identifier: Apache-2.0
// The calls of HIP's runtime on AMD that the drop-in replaces. On NVIDIA, HIP calls CUDA.

#include <cstdio>

#include "handlers.hpp"

namespace tether::drop_in {
namespace {

constinit Vendor g_hip{
    .name = "HIP",
    .contexts_share_memory = false,
    .size_attribute_width = sizeof(std::uint32_t),
    .free{"hipFree"},
    .free_pinned{"hipHostFree"},
    .memory_info{"hipMemGetInfo"},
    .get_attribute{"hipPointerGetAttribute"},
    .get_context{"hipGetDevice"},
    .set_context{"hipSetDevice"},
    .get_device{"hipGetDevice"},
    .synchronize{"hipDeviceSynchronize"},
    .is_capturing{"hipStreamIsCapturing"},
    .exchange_capture_mode{"hipThreadExchangeStreamCaptureMode"},
    .peek_at_error{"hipPeekAtLastError"},
    .clear_error{"hipGetLastError"},
};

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
#define ALLOCATORS(X) \
  /* The cache */ \
  X(hipMalloc, allocate<device>) \
  X(hipMallocManaged, allocate_with_flags<managed>) \
  X(hipHostMalloc, allocate_with_flags<pinned>) \
  X(hipHostAlloc, allocate_with_flags<pinned>) \
  X(hipMallocHost, allocate<pinned>) \
  X(hipMemAllocHost, allocate<pinned>) \
  X(hipFree, free_device) \
  X(hipHostFree, free_pinned) \
  X(hipFreeHost, free_pinned) \
  X(hipFreeAsync, free_in_stream) \
  /* Other allocators */ \
  X(hipMallocAsync, allocate_in_stream) \
  X(hipMallocFromPoolAsync, with_room) \
  X(hipMemCreate, with_room) \
  X(hipExtMallocWithFlags, with_room) \
  X(hipMallocPitch, with_room) \
  X(hipMemAllocPitch, with_room) \
  X(hipMalloc3D, with_room) \
  X(hipMallocArray, with_room) \
  X(hipMalloc3DArray, with_room) \
  X(hipArrayCreate, with_room) \
  X(hipArray3DCreate, with_room) \
  X(hipHostRegister, with_room) \
  X(hipModuleLoad, with_room) \
  X(hipModuleLoadData, with_room) \
  X(hipGraphInstantiate, with_room) \
  X(hipGraphInstantiateWithFlags, with_room) \
  X(hipGraphLaunch, with_room)

#define OTHER_CALLS(X) \
  X(hipMemGetInfo, get_memory_info) \
  X(hipDeviceReset, destroy_context) \
  /* Calls that measure, export or change a block */ \
  X(hipMemGetAddressRange, get_address_range) \
  X(hipMemPtrGetInfo, get_size) \
  X(hipPointerGetAttribute, get_attribute) \
  X(hipDrvPointerGetAttributes, get_attributes) \
  X(hipIpcGetMemHandle, export_block) \
  X(hipMemGetHandleForAddressRange, export_block) \
  X(hipPointerSetAttribute, set_attribute) \
  X(hipStreamAttachMemAsync, attach_block) \
  X(hipMemAdvise, change_block) \
  X(hipMemAdvise_v2, change_block) \
  X(hipMemPrefetchAsync, change_block) \
  X(hipMemPrefetchAsync_v2, change_block) \
  /* Graph captures */ \
  X(hipStreamBeginCapture, begin_capture<legacy>) \
  X(hipStreamBeginCapture_spt, begin_capture<per_thread>) \
  X(hipStreamBeginCaptureToGraph, begin_capture<legacy>) \
  X(hipStreamEndCapture, end_capture<legacy>) \
  X(hipStreamEndCapture_spt, end_capture<per_thread>) \
  X(hipStreamDestroy, end_capture<legacy>)
// clang-format on

ALLOCATORS(TETHER_REPLACE)
OTHER_CALLS(TETHER_REPLACE)
constexpr Replacement all[]{ALLOCATORS(TETHER_LIST_ALLOCATOR) OTHER_CALLS(TETHER_LIST_OTHER)};
constinit const std::span<const Replacement> hip_replacements = all;

}  // namespace tether::drop_in
