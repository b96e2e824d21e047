// SPDX-License-Identifier: Apache-2.0
// The calls of CUDA's driver that the drop-in replaces. Each version of a call has its own name.

#include "handlers.hpp"

namespace tether::drop_in {
namespace {

constinit Vendor g_cuda{
    .name = "CUDA",
    .contexts_share_memory = true,
    .size_attribute_width = sizeof(std::size_t),
    .free{"cuMemFree_v2"},
    .free_pinned{"cuMemFreeHost"},
    .memory_info{"cuMemGetInfo_v2"},
    .get_attribute{"cuPointerGetAttribute"},
    .get_context{"cuCtxGetCurrent"},
    .set_context{"cuCtxSetCurrent"},
    .get_device{"cuCtxGetDevice"},
    .synchronize{"cuCtxSynchronize"},
    .is_capturing{"cuStreamIsCapturing"},
    .exchange_capture_mode{"cuThreadExchangeStreamCaptureMode"},
    .create_event{"cuEventCreate"},
    .destroy_event{"cuEventDestroy_v2"},
    .query_event{"cuEventQuery"},
    .record_mark{"cuCtxRecordEvent"},
};

Cache& cache() {
  static Cache& instance = *new Cache(g_cuda);  // never destroyed: frees come during exit too
  return instance;
}

Status create_context(Cache& cache, const Call& call, const Word* context) {
  const Status status = cache.with_room(call);
  if (status == success) g_cuda.note_context(*context);
  return status;
}

Status retain_primary_context(Cache& cache, const Call& call, const Word* context, int device) {
  const Status status = create_context(cache, call, context);
  if (status == success) cache.note_retained(device);
  return status;
}

Status release_primary_context(Cache& cache, const Call& call, int device) {
  return cache.release_primary_context(call, device);
}

Status change_blocks(Cache& cache, const Call& call, const Word* addresses,
                     const std::size_t* /*sizes*/, std::size_t count) {
  if (addresses == nullptr) return call();
  for (const Word address : std::span(addresses, count)) cache.exclude(address);
  return call();
}

/// Substitutes by address, since the function behind a name depends on the version and the flags.
Status get_proc_address(Cache& /*cache*/, const Call& call, const char* /*name*/, void** found) {
  const Status status = call();
  if (status != success || *found == nullptr) return status;
  for (const Replacement& each : cuda_replacements) {
    if (*found == each.original.address()) *found = reinterpret_cast<void*>(each.ours);
  }
  return status;
}

}  // namespace

// A name that ends in _ptsz is the variant whose null stream is the thread's own.
// clang-format off
#define WITH_PTSZ(X, name, handler) X(name, handler) X(name##_ptsz, handler)
#define ALLOCATORS(X) \
  /* The cache */ \
  X(cuMemAlloc_v2, allocate<device>) \
  X(cuMemAllocManaged, allocate_with_flags<managed>) \
  X(cuMemAllocHost_v2, allocate<pinned>) \
  X(cuMemHostAlloc, allocate_with_flags<pinned>) \
  X(cuMemFree_v2, free_device) \
  X(cuMemFreeHost, free_pinned) \
  WITH_PTSZ(X, cuMemFreeAsync, free_in_stream) \
  /* Other allocators. A launch may load its kernel, and enlarge the threads' stacks. */ \
  X(cuMemAllocPitch_v2, with_room) \
  X(cuMemCreate, with_room) \
  X(cuMemHostRegister_v2, with_room) \
  WITH_PTSZ(X, cuMemAllocAsync, with_room) \
  WITH_PTSZ(X, cuMemAllocFromPoolAsync, with_room) \
  X(cuArrayCreate_v2, with_room) \
  X(cuArray3DCreate_v2, with_room) \
  X(cuMipmappedArrayCreate, with_room) \
  X(cuCtxSetLimit, with_room) \
  X(cuMemPoolCreate, with_room) \
  X(cuStreamCreate, with_room) \
  X(cuStreamCreateWithPriority, with_room) \
  X(cuModuleLoad, with_room) \
  X(cuModuleLoadData, with_room) \
  X(cuModuleLoadDataEx, with_room) \
  X(cuModuleLoadFatBinary, with_room) \
  X(cuModuleGetFunction, with_room) \
  X(cuModuleGetGlobal_v2, with_room) \
  X(cuLibraryLoadData, with_room) \
  X(cuLibraryLoadFromFile, with_room) \
  X(cuLibraryGetModule, with_room) \
  X(cuLibraryGetGlobal, with_room) \
  X(cuKernelGetFunction, with_room) \
  X(cuFuncLoad, with_room) \
  WITH_PTSZ(X, cuLaunchKernel, with_room) \
  WITH_PTSZ(X, cuLaunchKernelEx, with_room) \
  WITH_PTSZ(X, cuLaunchCooperativeKernel, with_room) \
  X(cuGraphInstantiateWithFlags, with_room) \
  WITH_PTSZ(X, cuGraphInstantiateWithParams, with_room) \
  WITH_PTSZ(X, cuGraphUpload, with_room) \
  WITH_PTSZ(X, cuGraphLaunch, with_room)

#define OTHER_CALLS(X) \
  X(cuGetProcAddress, get_proc_address) \
  X(cuGetProcAddress_v2, get_proc_address) \
  X(cuMemGetInfo_v2, get_memory_info) \
  /* Calls that measure, export or change a block */ \
  X(cuMemGetAddressRange_v2, get_address_range) \
  X(cuPointerGetAttribute, get_attribute) \
  X(cuPointerGetAttributes, get_attributes) \
  X(cuIpcGetMemHandle, export_block) \
  X(cuMemGetHandleForAddressRange, export_block) \
  X(cuPointerSetAttribute, set_attribute) \
  WITH_PTSZ(X, cuStreamAttachMemAsync, attach_block) \
  X(cuMemAdvise, change_block) \
  X(cuMemAdvise_v2, change_block) \
  WITH_PTSZ(X, cuMemPrefetchAsync, change_block) \
  WITH_PTSZ(X, cuMemPrefetchAsync_v2, change_block) \
  WITH_PTSZ(X, cuMemPrefetchBatchAsync, change_blocks) \
  WITH_PTSZ(X, cuMemDiscardAndPrefetchBatchAsync, change_blocks) \
  /* Graph captures */ \
  X(cuStreamBeginCapture, begin_capture<legacy>) \
  X(cuStreamBeginCapture_ptsz, begin_capture<per_thread>) \
  X(cuStreamBeginCapture_v2, begin_capture<legacy>) \
  X(cuStreamBeginCapture_v2_ptsz, begin_capture<per_thread>) \
  X(cuStreamBeginCaptureToGraph, begin_capture<legacy>) \
  X(cuStreamBeginCaptureToGraph_ptsz, begin_capture<per_thread>) \
  X(cuStreamBeginRecaptureToGraph, begin_capture<legacy>) \
  X(cuStreamBeginRecaptureToGraph_ptsz, begin_capture<per_thread>) \
  X(cuStreamBeginCaptureToCig, begin_capture<legacy>) \
  X(cuStreamBeginCaptureToCig_ptsz, begin_capture<per_thread>) \
  X(cuStreamEndCapture, end_capture<legacy>) \
  X(cuStreamEndCapture_ptsz, end_capture<per_thread>) \
  X(cuStreamEndCaptureToCig, end_capture<legacy>) \
  X(cuStreamEndCaptureToCig_ptsz, end_capture<per_thread>) \
  X(cuStreamDestroy, end_capture<legacy>) \
  X(cuStreamDestroy_v2, end_capture<legacy>) \
  /* Contexts */ \
  X(cuDevicePrimaryCtxRetain, retain_primary_context) \
  X(cuCtxCreate_v2, create_context) \
  X(cuCtxCreate_v3, create_context) \
  X(cuCtxCreate_v4, create_context) \
  X(cuGreenCtxCreate, create_context) \
  X(cuDevicePrimaryCtxRelease, release_primary_context) \
  X(cuDevicePrimaryCtxRelease_v2, release_primary_context) \
  X(cuDevicePrimaryCtxReset, destroy_context) \
  X(cuDevicePrimaryCtxReset_v2, destroy_context) \
  X(cuCtxDestroy, destroy_context) \
  X(cuCtxDestroy_v2, destroy_context) \
  X(cuCtxDetach, destroy_context) \
  X(cuGreenCtxDestroy, destroy_context)
// clang-format on

ALLOCATORS(TETHER_REPLACE)
OTHER_CALLS(TETHER_REPLACE)
constexpr Replacement all[]{ALLOCATORS(TETHER_LIST_ALLOCATOR) OTHER_CALLS(TETHER_LIST_OTHER)};
constinit const std::span<const Replacement> cuda_replacements = all;

}  // namespace tether::drop_in
