// SPDX-License-Identifier: Apache-2.0
// The real launcher and library, on the stand-in driver. Each test has a process to itself.

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <atomic>
#include <cstring>
#include <future>
#include <random>
#include <thread>

#include "registry/drop_in_link.hpp"
#include "stand_in_driver.hpp"

extern std::atomic<int> g_streams_destroyed_through_tool;
void* next_after_tool(const char* name);

namespace {

using stand_in::capacity;
using stand_in::driver;
using stand_in::MiB;

const char* const g_mode = std::getenv("TETHER_DROP_IN");
const bool g_frees_wait = g_mode == nullptr || std::strcmp(g_mode, "nowait") != 0;

void* library() { return dlopen("libcuda.so.1", RTLD_NOW); }

/// Finds a function as a CUDA runtime does: through dlsym, and then twice through cuGetProcAddress.
template <class F>
F* find(const char* name, int version = 13000, cuuint64_t flags = 0) {
  void* found = dlsym(library(), "cuGetProcAddress_v2");
  for (const char* next : {"cuGetProcAddress", name}) {
    reinterpret_cast<decltype(&cuGetProcAddress)>(found)(next, &found, version, flags, nullptr);
    if (found == nullptr) found = dlsym(library(), "cuGetProcAddress_v2");
  }
  return reinterpret_cast<F*>(found);
}
#define CU(name) find<decltype(name)>(#name)
/// The driver's own function, whose calls the drop-in does not see.
#define UNSEEN(name, symbol) reinterpret_cast<decltype(&name)>(next_after_tool(symbol))
#define OK(call) EXPECT_EQ(call, CUDA_SUCCESS)

CUcontext use_device(int device) {
  CUcontext context = nullptr;
  OK(CU(cuDevicePrimaryCtxRetain)(&context, device));
  OK(cuCtxSetCurrent(context));
  return context;
}
CUdeviceptr allocate(std::size_t bytes) {
  CUdeviceptr data = 0;
  OK(CU(cuMemAlloc)(&data, bytes));
  return data;
}
void release(CUdeviceptr data) { OK(CU(cuMemFree)(data)); }
CUresult launch(std::size_t stack_bytes = 0) {
  return CU(cuLaunchKernel)({}, 1, 1, 1, 1, 1, 1, 0, {}, nullptr,
                            // NOLINTNEXTLINE(performance-no-int-to-ptr)
                            reinterpret_cast<void**>(stack_bytes));
}
void churn(std::size_t bytes, int count) {
  std::vector<CUdeviceptr> all(count);
  for (CUdeviceptr& data : all) data = allocate(bytes);
  for (const CUdeviceptr data : all) release(data);
}
/// Whether a block that is freed comes back without a call to the driver.
bool is_caching() {
  release(allocate(MiB));
  const std::uint64_t before = driver().allocation_count;
  release(allocate(MiB));
  return driver().allocation_count == before;
}

class DropIn : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(driver().spoilt_captures, 0);
    EXPECT_EQ(driver().uses_of_dead_events, 0);
    EXPECT_LE(driver().live_events, 2) << "one mark for each list";
  }
  bool idle() const { return m_context->finished == m_context->submitted; }

  CUcontext m_context = use_device(0);
};

TEST_F(DropIn, ServesEveryWayOfFindingTheDriver) {
  const CUdeviceptr first = allocate(MiB);
  release(first);
  using Allocate = decltype(&cuMemAlloc);
  for (const Allocate way :
       {&cuMemAlloc, reinterpret_cast<Allocate>(dlsym(library(), "cuMemAlloc_v2")),
        reinterpret_cast<Allocate>(dlsym(RTLD_DEFAULT, "cuMemAlloc_v2"))}) {
    CUdeviceptr data = 0;
    OK(way(&data, MiB - 100));
    EXPECT_EQ(data, first);
    OK(cuMemFree(data));
  }
  EXPECT_EQ(driver().allocation_count, 1U);
}

TEST_F(DropIn, LeavesOtherLookUpsAlone) {
  Dl_info info{};
  ASSERT_NE(dladdr(next_after_tool("cuStreamDestroy_v2"), &info), 0);
  EXPECT_TRUE(std::string(info.dli_fname).ends_with("libcuda.so.1")) << info.dli_fname;
  EXPECT_NE(dlsym(library(), "cuMemFree_v2"), nullptr);
  EXPECT_EQ(dlerror(), nullptr);
  EXPECT_EQ(dlsym(RTLD_DEFAULT, "hipMalloc"), nullptr);
  EXPECT_NE(dlerror(), nullptr);
  OK(cuStreamDestroy(nullptr));
  EXPECT_EQ(g_streams_destroyed_through_tool, 1);
}

TEST_F(DropIn, AnotherLibrarysHandleGivesTheDriversOwnAllocator) {
  void* const tool = dlopen("liblater_tool.so", RTLD_LAZY | RTLD_NOLOAD);
  ASSERT_NE(tool, nullptr);
  for (const char* name : {"cuMemAlloc_v2", "cuMemAllocAsync", "cuMemFree_v2", "cuMemFreeHost"})
    EXPECT_EQ(dlsym(tool, name), next_after_tool(name)) << name;

  // The cache must see a capture, however the program found the call.
  auto* const begin =
      reinterpret_cast<decltype(&cuStreamBeginCapture)>(dlsym(tool, "cuStreamBeginCapture_v2"));
  OK(begin(CU_STREAM_PER_THREAD, {}));
  EXPECT_FALSE(is_caching());
}

TEST_F(DropIn, AFreeWaitsOrElseItsBlockDoes) {
  const CUdeviceptr data = allocate(MiB);
  OK(launch());
  release(data);
  EXPECT_EQ(idle(), g_frees_wait);
  EXPECT_EQ(allocate(MiB) == data, g_frees_wait);
  m_context->finished = m_context->submitted;
  EXPECT_EQ(allocate(MiB) == data, !g_frees_wait);
}

TEST_F(DropIn, AFinishedBlockIsFoundBehindSmallerOnesThatAreBusy) {
  const CUdeviceptr large = allocate(5 * MiB);
  const CUdeviceptr small = allocate(4 * MiB);
  release(large);
  allocate(64);  // a miss, which marks the work so far
  OK(launch());
  release(small);
  EXPECT_EQ(allocate(4 * MiB), g_frees_wait ? small : large);
}

TEST_F(DropIn, RunsAheadOfTheDeviceByAtMostHalfTheLimit) {
  for (int step = 0; step < 100; ++step) {
    const CUdeviceptr data = allocate(32 * MiB);
    OK(launch());
    release(data);
    ASSERT_LE((m_context->submitted - m_context->finished) * 32 * MiB, capacity / 32 / 2);
  }
}

TEST_F(DropIn, KeepsUpWithFinishedWorkFromAnotherContext) {
  std::vector<CUdeviceptr> all(64);
  for (CUdeviceptr& data : all) data = allocate(MiB);
  use_device(1);
  for (const CUdeviceptr data : all) release(data);
  use_device(0);
  OK(launch());
  EXPECT_EQ(allocate(MiB), all.back()) << "it was freed before the kernel began";
}

TEST_F(DropIn, AnAllocationNeverWaits) {
  churn(200 * MiB, 8);
  OK(launch());
  for (const std::size_t bytes : {200 * MiB, 700 * MiB, 3000 * MiB}) allocate(bytes);
  EXPECT_FALSE(idle());
}

TEST_F(DropIn, BadFreesAndFaultsGetTheDriversErrors) {
  const CUdeviceptr data = allocate(MiB);
  const CUdeviceptr other = allocate(MiB);
  EXPECT_EQ(CU(cuMemFree)(data + 512), CUDA_ERROR_INVALID_VALUE);
  release(data);
  EXPECT_EQ(CU(cuMemFree)(data), CUDA_ERROR_INVALID_VALUE);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  EXPECT_EQ(CU(cuMemFreeHost)(reinterpret_cast<void*>(allocate(64))), CUDA_ERROR_INVALID_VALUE);
  m_context->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  CUdeviceptr after = 0;
  EXPECT_EQ(CU(cuMemAlloc)(&after, MiB), CUDA_ERROR_ILLEGAL_ADDRESS);
  if (!g_frees_wait) return;
  EXPECT_EQ(CU(cuMemFree)(other), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(DropIn, AFreeBehindItsBackNeverLeadsToTwoBlocksAtOneAddress) {
  const CUdeviceptr data = allocate(8 * MiB);
  OK(UNSEEN(cuMemFree, "cuMemFree_v2")(data));
  CUdeviceptr small = 0;
  OK(CU(cuMemAllocAsync)(&small, 512, nullptr));
  ASSERT_EQ(small, data);
  release(small);
  EXPECT_EQ(driver().bytes_used(0), 0U);
  OK(CU(cuMemFreeAsync)(allocate(MiB), nullptr));
  EXPECT_EQ(driver().bytes_used(0), 0U);
}

TEST_F(DropIn, ABlockHasTheSizeThatWasAsked) {
  release(allocate(5000));
  const CUdeviceptr data = allocate(4321);
  CUdeviceptr base = 0;
  std::array<std::size_t, 3> sizes{};
  CUpointer_attribute size = CU_POINTER_ATTRIBUTE_RANGE_SIZE;
  void* result = &sizes[2];
  OK(CU(cuMemGetAddressRange)(&base, sizes.data(), data + 9));
  OK(CU(cuPointerGetAttribute)(&sizes[1], size, data));
  OK(CU(cuPointerGetAttributes)(1, &size, &result, data + 9));
  EXPECT_EQ(base, data);
  EXPECT_EQ(sizes, (std::array<std::size_t, 3>{4321, 4321, 4321}));
  release(data);
  EXPECT_FALSE(driver().allocations.contains(data)) << "its buffer id must not get another size";
}

TEST_F(DropIn, NoTwoAllocationsShowTheSameIdOrHandle) {
  using Ask = std::function<CUresult(void* answer, CUdeviceptr data)>;
  const std::vector<Ask> ways{
      [](void* id, CUdeviceptr data) {
        return CU(cuPointerGetAttribute)(id, CU_POINTER_ATTRIBUTE_BUFFER_ID, data + 8);
      },
      [](void* id, CUdeviceptr data) {
        CUpointer_attribute which = CU_POINTER_ATTRIBUTE_BUFFER_ID;
        return CU(cuPointerGetAttributes)(1, &which, &id, data);
      },
      [](void* tokens, CUdeviceptr data) {
        return CU(cuPointerGetAttribute)(tokens, CU_POINTER_ATTRIBUTE_P2P_TOKENS, data);
      },
      [](void* handle, CUdeviceptr data) {
        return CU(cuIpcGetMemHandle)(static_cast<CUipcMemHandle*>(handle), data);
      },
      [](void* handle, CUdeviceptr data) {
        return CU(cuMemGetHandleForAddressRange)(handle, data, MiB, {}, 0);
      }};
  for (const Ask& ask : ways) {
    std::array<CUipcMemHandle, 2> answers{};
    for (CUipcMemHandle& answer : answers) {
      const CUdeviceptr data = allocate(MiB);
      OK(ask(&answer, data));
      release(data);
    }
    EXPECT_NE(std::memcmp(&answers.front(), &answers.back(), sizeof(CUipcMemHandle)), 0);
  }
  EXPECT_TRUE(is_caching());
}

TEST_F(DropIn, AReusedBlockIsAsGoodAsNew) {
  const auto managed = [](std::size_t bytes, unsigned flags = CU_MEM_ATTACH_GLOBAL) {
    CUdeviceptr data = 0;
    OK(CU(cuMemAllocManaged)(&data, bytes, flags));
    EXPECT_EQ(driver().allocations.at(data).size, bytes);
    EXPECT_FALSE(driver().allocations.at(data).changed);
    return data;
  };
  const std::vector<std::function<CUresult(CUdeviceptr)>> changes{
      [](CUdeviceptr data) {
        return find<decltype(cuMemAdvise_v2)>("cuMemAdvise")(data + 8, 8, {}, {});
      },
      [](CUdeviceptr data) { return CU(cuStreamAttachMemAsync)(nullptr, data, 0, 0); },
      [](CUdeviceptr data) { return CU(cuPointerSetAttribute)(nullptr, {}, data); }};
  for (const auto& change : changes) {
    const CUdeviceptr data = managed(5000);
    OK(change(data));
    release(data);
  }
  const CUdeviceptr plain = managed(5000);
  release(plain);
  EXPECT_NE(managed(4999), plain);
  EXPECT_NE(managed(5000, CU_MEM_ATTACH_HOST), plain);
  EXPECT_NE(allocate(5000), plain);
  EXPECT_EQ(managed(5000), plain);
}

TEST_F(DropIn, HoldsAtMostAThirtySecondOfTheCardAndNeverReusesBusyMemory) {
  std::mt19937 random(1);
  std::array<std::pair<CUdeviceptr, std::size_t>, 40> held{};
  std::map<std::uint64_t, std::uint64_t> last_use;  // by buffer id
  for (int step = 0; step < 3000; ++step) {
    auto& [data, bytes] = held[random() % held.size()];
    if (data != 0) {
      OK(launch());
      last_use[driver().allocations.at(data).id] = m_context->submitted;
      release(data);
    }
    data = allocate(bytes = 1 + (random() % (std::size_t{1} << (random() % 31))));
    ASSERT_LE(last_use[driver().allocations.at(data).id], m_context->finished);
    ASSERT_GE(driver().allocations.at(data).size, bytes);
    std::size_t asked = 0;
    for (const auto& each : held) asked += each.second;
    ASSERT_LE(driver().bytes_used(0), asked + (capacity / 32));
  }
  EXPECT_LT(driver().allocation_count, 2000U);
}

TEST_F(DropIn, HoldsLittleOfTheHostsMemory) {
  std::array<void*, 8> all{};
  for (void*& data : all) OK(CU(cuMemHostAlloc)(&data, 100 * MiB, 0));
  for (void* data : all) OK(CU(cuMemFreeHost)(data));
  EXPECT_GT(driver().bytes_used(0, true), 0U);
  EXPECT_LE(driver().bytes_used(0, true), 256 * MiB);
}

TEST_F(DropIn, HoldsLessOfACardThatIsNearlyFull) {
  churn(16 * MiB, 50);
  EXPECT_GT(driver().bytes_used(0), 700 * MiB);
  driver().taken_by_others = capacity - (1024 * MiB);
  for (int i = 0; i < 1100; ++i) release(allocate(16 * MiB));
  EXPECT_LE(driver().bytes_used(0) - driver().taken_by_others, 128 * MiB);
}

TEST_F(DropIn, AnyAllocatorCanHaveAllThatIsReportedFree) {
  CUdeviceptr data = 0;
  const std::vector<std::function<CUresult(std::size_t)>> allocators{
      [&](std::size_t bytes) { return launch(bytes); },
      [&](std::size_t bytes) { return CU(cuMemAlloc)(&data, bytes); },
      [&](std::size_t bytes) { return CU(cuMemAllocAsync)(&data, bytes, nullptr); }};
  for (const auto& take : allocators) {
    churn(100 * MiB, 4);
    ASSERT_GT(driver().bytes_used(0), 0U);
    std::size_t unused = 0;
    std::size_t total = 0;
    OK(CU(cuMemGetInfo)(&unused, &total));
    EXPECT_GE(unused, capacity - (32 * MiB));
    OK(take(capacity));
    if (data != 0) release(std::exchange(data, 0));
  }
  EXPECT_EQ(CU(cuMemAlloc)(&data, SIZE_MAX), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(driver().live_events, 0);
}

TEST_F(DropIn, ItAndTethersPoolsReleaseMemoryForEachOther) {
  static CUdeviceptr slab = allocate(500 * MiB);
  const auto connect = reinterpret_cast<decltype(&tether::detail::tether_drop_in_connect)>(
      dlsym(RTLD_DEFAULT, "tether_drop_in_connect"));
  auto* const release_cache = connect([] { release(std::exchange(slab, 0)); });
  release(allocate(capacity));
  EXPECT_EQ(slab, 0U);
  ASSERT_TRUE(is_caching());
  release_cache();
  EXPECT_EQ(driver().bytes_used(0), 0U);
}

TEST_F(DropIn, RestsDuringAnyCapture) {
  auto* const stream = reinterpret_cast<CUstream>(&m_context);
  CUgraph graph = nullptr;
  OK(CU(cuStreamBeginCapture)(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  EXPECT_EQ(CU(cuStreamBeginCapture)(stream, {}), CUDA_ERROR_ILLEGAL_STATE);
  EXPECT_EQ(CU(cuStreamEndCapture)(stream, nullptr), CUDA_ERROR_ILLEGAL_STATE);
  EXPECT_FALSE(is_caching());
  OK(CU(cuStreamEndCapture)(stream, &graph));
  EXPECT_TRUE(is_caching());

  OK(find<decltype(cuStreamBeginCapture)>("cuStreamBeginCapture", 13000,
                                          CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)({}, {}));
  OK(CU(cuStreamBeginCapture)(stream, {}));
  OK(CU(cuStreamEndCapture)(CU_STREAM_PER_THREAD, &graph));
  EXPECT_FALSE(is_caching());
  OK(CU(cuStreamDestroy)(stream));
  EXPECT_TRUE(is_caching());
}

TEST_F(DropIn, KnowsEveryCallThatBeginsACapture) {
  auto* const stream = reinterpret_cast<CUstream>(&m_context);
  const std::map<std::string, std::string> ends{
      {"cuStreamBeginCapture", "cuStreamEndCapture"},
      {"cuStreamBeginCaptureToCig", "cuStreamEndCaptureToCig"},
      {"cuStreamBeginCaptureToGraph", "cuStreamEndCapture"},
      {"cuStreamBeginRecaptureToGraph", "cuStreamEndCapture"}};
  for (const auto& [begin, end] : ends) {
    constexpr int first_version = 10000;
    CUgraph graph = nullptr;
    OK(find<CUresult(CUstream)>(begin.c_str(), first_version)(stream));
    EXPECT_FALSE(is_caching()) << begin;
    OK(find<CUresult(CUstream, CUgraph*)>(end.c_str())(stream, &graph));
    EXPECT_TRUE(is_caching()) << end;
  }
}

TEST_F(DropIn, ForgetsTheBlocksOfAContextThatIsResetAndOnlyThose) {
  use_device(1);
  ASSERT_TRUE(is_caching());
  for (const int version : {7000, 13000}) {
    use_device(0);
    OK(launch());
    churn(MiB, 100);
    allocate(MiB);  // with --no-wait, this leaves a mark that the reset would destroy
    OK(find<decltype(cuDevicePrimaryCtxReset)>("cuDevicePrimaryCtxReset", version)(0));
    std::set<CUdeviceptr> fresh;
    for (int i = 0; i < 120; ++i) fresh.insert(allocate(MiB));
    EXPECT_EQ(driver().bytes_used(0), 120 * MiB);
    EXPECT_EQ(fresh.size(), 120U);
  }
  use_device(1);
  OK(CU(cuDevicePrimaryCtxRelease)(1));
  const std::uint64_t before = driver().allocation_count;
  allocate(MiB);
  EXPECT_EQ(driver().allocation_count, before);
}

TEST_F(DropIn, CallsOnContextsDoNotWaitForAnotherThreadsFree) {
  std::promise<void> free_is_waiting;
  std::promise<void> calls_are_done;
  driver().before_wait = [&] {
    free_is_waiting.set_value();
    EXPECT_EQ(calls_are_done.get_future().wait_for(std::chrono::seconds(10)),
              std::future_status::ready);
  };
  const std::jthread other([] {
    use_device(0);
    release(allocate(600 * MiB));  // so large that it waits with --no-wait too
  });
  ASSERT_EQ(free_is_waiting.get_future().wait_for(std::chrono::seconds(10)),
            std::future_status::ready);

  for (const int device : {0, 1}) {  // the context of device 1 is destroyed
    use_device(device);
    OK(CU(cuDevicePrimaryCtxRelease)(device));
  }
  CUcontext own = nullptr;
  OK(find<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate")(&own, 0, 0));
  OK(CU(cuCtxDestroy)(own));
  calls_are_done.set_value();
}

TEST_F(DropIn, OnlyTheLastReleaseOfAContextDisturbsTheCache) {
  const CUdeviceptr data = allocate(MiB);
  OK(launch());
  release(data);
  allocate(64);  // a miss, which marks the work so far
  m_context->finished = m_context->submitted;
  OK(launch());
  use_device(0);
  OK(CU(cuDevicePrimaryCtxRelease)(0));
  EXPECT_EQ(allocate(MiB), data) << "the mark says that its work has finished";

  churn(MiB, 100);
  OK(CU(cuDevicePrimaryCtxRelease)(0));
  EXPECT_EQ(driver().live_events, 0);
  use_device(0);
  const CUdeviceptr fresh = allocate(MiB);
  EXPECT_TRUE(driver().allocations.contains(fresh));
  EXPECT_TRUE(is_caching());
}

TEST_F(DropIn, AResetBehindItsBackLeavesNoDeadBlockInUse) {
  churn(MiB, 3);
  churn(4 * MiB, 1);
  OK(UNSEEN(cuDevicePrimaryCtxReset, "cuDevicePrimaryCtxReset")(0));
  std::array<CUdeviceptr, 2> others{};  // at the addresses of two dead blocks
  for (CUdeviceptr& data : others) OK(CU(cuMemAllocAsync)(&data, MiB, nullptr));
  release(others[0]);
  EXPECT_EQ(launch(capacity), CUDA_ERROR_OUT_OF_MEMORY);  // which empties the cache
  EXPECT_EQ(driver().bytes_used(0), MiB);

  churn(MiB, 3);
  OK(UNSEEN(cuDevicePrimaryCtxReset, "cuDevicePrimaryCtxReset")(0));
  if (!g_frees_wait) return;  // its mark has died too
  EXPECT_TRUE(driver().allocations.contains(allocate(MiB)));
}

TEST_F(DropIn, NoticesAContextThatWasMadeBehindItsBack) {
  void* pinned = nullptr;
  OK(CU(cuMemHostAlloc)(&pinned, MiB, 0));
  CUcontext other = nullptr;
  OK(UNSEEN(cuDevicePrimaryCtxRetain, "cuDevicePrimaryCtxRetain")(&other, 1));
  OK(cuCtxSetCurrent(other));
  allocate(MiB);
  OK(CU(cuMemFreeHost)(pinned));
  EXPECT_EQ(driver().bytes_used(0, true), 0U);
}

TEST_F(DropIn, AFreeConcernsOnlyTheContextOfItsBlock) {
  const CUdeviceptr data = allocate(MiB);
  OK(launch());
  CUcontext own = nullptr;
  OK(find<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate")(&own, 0, 0));
  OK(launch());
  release(data);
  EXPECT_EQ(idle(), g_frees_wait);
  EXPECT_LT(own->finished, own->submitted);
  EXPECT_EQ(driver().allocations.at(allocate(MiB)).context, own);

  void* pinned = nullptr;  // which both contexts may be using
  OK(CU(cuMemHostAlloc)(&pinned, MiB, 0));
  OK(CU(cuMemFreeHost)(pinned));
  EXPECT_EQ(driver().bytes_used(0, true), 0U);
  churn(MiB, 3);
  OK(CU(cuCtxDestroy)(own));
  EXPECT_TRUE(is_caching() || !g_frees_wait);
}

TEST_F(DropIn, ServesManyThreadsBesideCapturesAndShortages) {
  std::mutex mutex;
  std::set<CUdeviceptr> held;
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 4; ++seed) {
    // NOLINTNEXTLINE(performance-inefficient-vector-operation)
    threads.emplace_back([&, seed] {
      use_device(0);
      std::mt19937 random(seed);
      auto* const stream = reinterpret_cast<CUstream>(&random);
      CUgraph graph = nullptr;
      for (int step = 0; step < 1000; ++step) {
        const CUdeviceptr data = allocate(1 + (random() % (64 * MiB)));
        EXPECT_TRUE((std::lock_guard(mutex), held.insert(data).second));
        OK(launch(step % 50 == 0 ? capacity - (512 * MiB) : 0));
        (std::lock_guard(mutex), held.erase(data));
        release(data);
        if (step % 40 != 0) continue;
        OK(CU(cuStreamBeginCapture)(stream, {}));
        std::this_thread::yield();
        OK(CU(cuStreamEndCapture)(stream, &graph));
      }
    });
  }
}

TEST_F(DropIn, LeavesAForkedChildToTheDriver) {
  ASSERT_TRUE(is_caching());
  if (fork() == 0) _exit(is_caching() ? 1 : 0);
  int status = -1;
  wait(&status);
  EXPECT_EQ(status, 0);
}

}  // namespace
