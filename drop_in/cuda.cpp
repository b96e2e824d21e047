// SPDX-License-Identifier: Apache-2.0
// The calls of CUDA's driver that the drop-in replaces. Each version of a call has its own name.

#include "handlers.hpp"

namespace tether::drop_in {
namespace {

constinit Library library{"libcuda.so"};
constexpr auto& cache = cuda_cache;

constinit std::atomic<Word> g_first_context{0};
constinit std::atomic<bool> g_several_contexts{false};

void note_context(Word context) {
  Word first = g_first_context;
  if (first == 0 && g_first_context.compare_exchange_strong(first, context)) return;
  if (first != context) g_several_contexts = true;
}

Status create_context(Cache& cache, const Call& call) {
  const Status status = cache.with_room(call);
  if (status == success) note_context(*call.pointer<Word>(0));
  return status;
}

Status change_blocks(Cache& cache, const Call& call) {
  for (std::size_t i = 0; call.arguments[0] != 0 && i < call.arguments[2]; ++i)
    cache.exclude(call.pointer<Word>(0)[i]);
  return call();
}

/// Substitutes by address, since the function behind a name depends on the version and the flags.
Status get_proc_address(Cache& /*cache*/, const Call& call) {
  const Status status = call();
  if (status != success || *call.pointer<void*>(1) == nullptr) return status;
  void*& found = *call.pointer<void*>(1);
  for (const Replacement& each : cuda_replacements()) {
    if (found == each.original.address()) found = reinterpret_cast<void*>(each.ours);
  }
  return status;
}

}  // namespace

// clang-format off
#define WITH_PTSZ(X, name, handler) X(name, handler) X(name##_ptsz, handler)
#define CALLS(X) \
  X(cuGetProcAddress, get_proc_address) X(cuGetProcAddress_v2, get_proc_address) \
  /* The cache */ \
  X(cuMemAlloc_v2, allocate<Kind::device>) X(cuMemAllocManaged, allocate_with_flags<Kind::managed>) \
  X(cuMemAllocHost_v2, allocate<Kind::pinned>) X(cuMemHostAlloc, allocate_with_flags<Kind::pinned>) \
  X(cuMemFree_v2, free_on_device) X(cuMemFreeHost, free_pinned) WITH_PTSZ(X, cuMemFreeAsync, free_in_stream) \
  X(cuMemGetInfo_v2, memory_info) \
  /* Calls that measure or change a block */ \
  X(cuMemGetAddressRange_v2, (measure_block<1, 2>)) X(cuPointerGetAttribute, get_attribute) \
  X(cuPointerGetAttributes, get_attributes) X(cuPointerSetAttribute, change_block<2>) \
  X(cuMemAdvise, change_block<0>) X(cuMemAdvise_v2, change_block<0>) \
  WITH_PTSZ(X, cuStreamAttachMemAsync, change_block<1>) \
  WITH_PTSZ(X, cuMemPrefetchAsync, change_block<0>) WITH_PTSZ(X, cuMemPrefetchAsync_v2, change_block<0>) \
  WITH_PTSZ(X, cuMemPrefetchBatchAsync, change_blocks) WITH_PTSZ(X, cuMemDiscardAndPrefetchBatchAsync, change_blocks) \
  /* Graph captures */ \
  X(cuStreamBeginCapture_v2, begin_capture<false>) X(cuStreamBeginCapture_v2_ptsz, begin_capture<true>) \
  X(cuStreamBeginCaptureToGraph, begin_capture<false>) X(cuStreamBeginCaptureToGraph_ptsz, begin_capture<true>) \
  X(cuStreamEndCapture, end_capture<false>) X(cuStreamEndCapture_ptsz, end_capture<true>) \
  X(cuStreamDestroy, destroy_stream) X(cuStreamDestroy_v2, destroy_stream) \
  /* Contexts */ \
  X(cuDevicePrimaryCtxRetain, create_context) X(cuCtxCreate_v2, create_context) \
  X(cuCtxCreate_v3, create_context) X(cuCtxCreate_v4, create_context) \
  X(cuDevicePrimaryCtxReset, destroy_context) X(cuDevicePrimaryCtxReset_v2, destroy_context) \
  X(cuDevicePrimaryCtxRelease, destroy_context) X(cuDevicePrimaryCtxRelease_v2, destroy_context) \
  X(cuCtxDestroy, destroy_context) X(cuCtxDestroy_v2, destroy_context) X(cuCtxDetach, destroy_context) \
  /* Other allocators. A launch may load its kernel, and enlarge the threads' stacks. */ \
  X(cuMemAllocPitch_v2, with_room) X(cuMemCreate, with_room) X(cuMemHostRegister_v2, with_room) \
  WITH_PTSZ(X, cuMemAllocAsync, with_room) WITH_PTSZ(X, cuMemAllocFromPoolAsync, with_room) \
  X(cuArrayCreate_v2, with_room) X(cuArray3DCreate_v2, with_room) X(cuMipmappedArrayCreate, with_room) \
  X(cuCtxSetLimit, with_room) X(cuGreenCtxCreate, with_room) X(cuMemPoolCreate, with_room) \
  X(cuStreamCreate, with_room) X(cuStreamCreateWithPriority, with_room) \
  X(cuModuleLoad, with_room) X(cuModuleLoadData, with_room) X(cuModuleLoadDataEx, with_room) \
  X(cuModuleLoadFatBinary, with_room) X(cuModuleGetFunction, with_room) X(cuModuleGetGlobal_v2, with_room) \
  X(cuLibraryLoadData, with_room) X(cuLibraryLoadFromFile, with_room) X(cuLibraryGetModule, with_room) \
  X(cuLibraryGetGlobal, with_room) X(cuKernelGetFunction, with_room) X(cuFuncLoad, with_room) \
  WITH_PTSZ(X, cuLaunchKernel, with_room) WITH_PTSZ(X, cuLaunchKernelEx, with_room) \
  WITH_PTSZ(X, cuLaunchCooperativeKernel, with_room) X(cuGraphInstantiateWithFlags, with_room) \
  WITH_PTSZ(X, cuGraphInstantiateWithParams, with_room) \
  WITH_PTSZ(X, cuGraphUpload, with_room) WITH_PTSZ(X, cuGraphLaunch, with_room)
// clang-format on

CALLS(TETHER_REPLACE)

std::span<const Replacement> cuda_replacements() noexcept {
  static constexpr Replacement all[]{CALLS(TETHER_LIST)};
  return all;
}

namespace {

constinit Vendor::Functions g_functions{cuMemFree_v2_original,
                                        cuMemFreeHost_original,
                                        cuMemGetInfo_v2_original,
                                        {library, "cuCtxSynchronize"},
                                        {library, "cuStreamIsCapturing"},
                                        {library, "cuThreadExchangeStreamCaptureMode"}};

class Cuda final : public Vendor {
 public:
  Cuda() : Vendor("CUDA", g_functions) {}

  bool current(Context& context) override {
    if (m_get_context(&context.handle) != success || context.handle == 0) return false;
    note_context(context.handle);
    return m_get_device(&context.device) == success;
  }
  Word enter(const Context& context) override {
    Word now = 0;
    m_get_context(&now);
    return static_cast<Word>(now != context.handle && m_push_context(context.handle) == success);
  }
  void leave(Word pushed) override {
    if (pushed != 0) m_pop_context(&pushed);
  }
  Word attribute(Attribute which, Word address) override {
    Word value = 0;
    return cuPointerGetAttribute_original(&value, which, address) == success ? value : 0;
  }
  /// Every context can use pinned and managed memory. A green context allocates in its primary
  /// one, whose other work it does not wait for.
  bool synchronize_covers(const Context& context, Word address, Kind kind) override {
    if (!g_several_contexts) return true;
    return kind == Kind::device && attribute(Attribute::context, address) == context.handle;
  }

  Word record_mark() override {
    constexpr unsigned without_timing = 2;
    Word context = 0;
    Word event = 0;
    if (!m_has_marks || m_create_event(&event, without_timing) != success) return 0;
    if (m_get_context(&context) == success && m_record(context, event) == success) return event;
    return destroy_mark(event), 0;
  }
  bool mark_done(Word mark) override { return m_query_event(mark) == success; }
  Status wait_for_mark(Word mark) override { return m_wait_for_event(mark); }
  void destroy_mark(Word mark) override { m_destroy_event(mark); }

 private:
  Function m_get_context{library, "cuCtxGetCurrent"}, m_get_device{library, "cuCtxGetDevice"},
      m_push_context{library, "cuCtxPushCurrent_v2"}, m_pop_context{library, "cuCtxPopCurrent_v2"},
      m_create_event{library, "cuEventCreate"}, m_destroy_event{library, "cuEventDestroy_v2"},
      m_record{library, "cuCtxRecordEvent"}, m_query_event{library, "cuEventQuery"},
      m_wait_for_event{library, "cuEventSynchronize"};
  bool m_has_marks = m_record.address() != nullptr;  // from CUDA 12.5
};

}  // namespace

Cache& cuda_cache() {
  static Cache& instance = *new Cache(*new Cuda);  // never destroyed: frees come during exit too
  return instance;
}

}  // namespace tether::drop_in
