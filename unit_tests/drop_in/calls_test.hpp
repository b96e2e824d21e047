// SPDX-License-Identifier: Apache-2.0
#pragma once

// The vendor's documented behaviour, which must hold with and without the drop-in. Include the
// vendor's header first, and define GPU(name).

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

using Status = GPU(Error_t);
Status library_allocate(void** data, std::size_t bytes);
Status library_free(void* data);

#define OK(call) EXPECT_EQ(call, GPU(Success))
#define FAILS(call, error) \
  EXPECT_EQ(call, error);  \
  EXPECT_EQ(GPU(GetLastError)(), error)

namespace {

constexpr std::size_t KiB = 1024;
constexpr std::size_t MiB = 1024 * KiB;
const char* const g_mode = std::getenv("TETHER_DROP_IN");
const bool g_frees_wait = g_mode == nullptr || std::strcmp(g_mode, "nowait") != 0;

/// Allocates before main, and frees at exit.
struct Global {
  ~Global() {
    if (data != nullptr && GPU(Free)(data) != GPU(Success)) _exit(3);
  }
  void* data = nullptr;
  Status status = GPU(Malloc)(&data, KiB);
} g_global;

bool has_device() {
  int count = 0;
  return GPU(GetDeviceCount)(&count) == GPU(Success) && count > 0;
}

class Calls : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_device()) GTEST_SKIP() << "no device";
    OK(GPU(StreamCreateWithFlags)(&m_stream, GPU(StreamNonBlocking)));
  }
  void TearDown() override {
    if (m_stream == nullptr) return;
    OK(GPU(StreamDestroy)(m_stream));
    OK(GPU(GetLastError)());
  }

  static void* allocate(std::size_t bytes) {
    void* data = nullptr;
    OK(GPU(Malloc)(&data, bytes));
    return data;
  }
  static char first_byte(const void* data) {
    char byte = 0;
    OK(GPU(Memcpy)(&byte, data, 1, GPU(MemcpyDefault)));
    return byte;
  }

  GPU(Stream_t) m_stream = nullptr;
};

TEST_F(Calls, ZeroSizesAndNullAreAsDocumented) {
  OK(g_global.status);
  EXPECT_EQ(allocate(0), nullptr);
  OK(GPU(Free)(nullptr));
  OK(GPU_FREE_PINNED(nullptr));
  FAILS(GPU(Malloc)(nullptr, 1), GPU(ErrorInvalidValue));
}

TEST_F(Calls, MemoryIsAlignedAndOfItsKind) {
  std::vector<void*> data{allocate(1), allocate(300), allocate(1), nullptr, nullptr};
  OK(GPU(MallocManaged)(&data[3], 1, GPU(MemAttachGlobal)));
  OK(GPU_ALLOCATE_PINNED(&data[4], 1, 0));
  *static_cast<char*>(data[3]) = 3;
  *static_cast<char*>(data[4]) = 4;
  EXPECT_EQ(first_byte(data[3]) + first_byte(data[4]), 7);
  for (void* each : data) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(each) % 512, 0U);
    OK(each == data[4] ? GPU_FREE_PINNED(each) : GPU(Free)(each));
  }
}

TEST_F(Calls, ErrorsAreReturnedAndRemembered) {
  void* data = allocate(MiB);
  FAILS(GPU(Free)(static_cast<char*>(data) + KiB), GPU(ErrorInvalidValue));
  OK(GPU(Free)(data));
  FAILS(GPU(Free)(data), GPU(ErrorInvalidValue));
  FAILS(GPU(Malloc)(&data, std::size_t{1} << 44U), GPU(ErrorMemoryAllocation));
  FAILS(GPU(Malloc)(&data, SIZE_MAX), GPU(ErrorMemoryAllocation));
  EXPECT_EQ(GPU(SetDevice)(-1), GPU(ErrorInvalidDevice));
  OK(GPU(Free)(allocate(KiB)));
  EXPECT_EQ(GPU(GetLastError)(), GPU(ErrorInvalidDevice));
}

TEST_F(Calls, AFreeInAnyLibraryWaitsUnlessAskedNotToAndNeverLosesData) {
  static std::atomic<bool> open;
  open = false;
  std::vector<void*> data{allocate(MiB), nullptr, nullptr};
  OK(library_allocate(&data[1], MiB));
  OK(GPU_ALLOCATE_PINNED(&data[2], 1, 0));
  const auto hold = [](GPU(Stream_t), Status, void*) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    while (!open && std::chrono::steady_clock::now() < end) std::this_thread::yield();
  };
  OK(GPU(MemsetAsync)(data[0], 7, MiB, m_stream));
  OK(GPU(StreamAddCallback)(m_stream, hold, nullptr, 0));
  OK(GPU(MemcpyAsync)(data[2], data[0], 1, GPU(MemcpyDefault), m_stream));
  OK(library_free(data[0]));
  OK(GPU(Free)(data[1]));
  for (int i = 0; i < 20 && !g_frees_wait; ++i) {
    void* next = allocate(MiB);
    EXPECT_NE(next, data[0]);
    OK(GPU(Free)(next));
  }
  EXPECT_EQ(GPU(StreamQuery)(m_stream), g_frees_wait ? GPU(Success) : GPU(ErrorNotReady));
  if (GPU(PeekAtLastError)() == GPU(ErrorNotReady)) static_cast<void>(GPU(GetLastError)());  // AMD
  open = true;
  OK(GPU(StreamSynchronize)(m_stream));
  EXPECT_EQ(*static_cast<char*>(data[2]), 7);
  OK(GPU_FREE_PINNED(data[2]));
}

TEST_F(Calls, FreedMemoryCountsAsFree) {
  std::size_t before = 0;
  std::size_t after = 0;
  std::size_t total = 0;
  OK(GPU(MemGetInfo)(&before, &total));
  OK(GPU(Free)(allocate(1024 * MiB)));
  OK(GPU(MemGetInfo)(&after, &total));
  EXPECT_LE(std::max(after, before) - std::min(after, before), 16 * MiB);
  OK(GPU(Free)(allocate(after - (64 * MiB))));
}

TEST_F(Calls, AnotherThreadsAllocationsDoNotSpoilACapture) {
  void* data = allocate(KiB);
  OK(GPU(StreamBeginCapture)(m_stream, GPU(StreamCaptureModeThreadLocal)));
  OK(GPU(MemsetAsync)(data, 5, KiB, m_stream));
  std::jthread([] {
    for (int i = 0; i < 200; ++i) OK(GPU(Free)(allocate(4 * MiB)));
  }).join();
  GPU(Graph_t) graph = nullptr;
  OK(GPU(StreamEndCapture)(m_stream, &graph));
  OK(GPU(GraphDestroy)(graph));
  OK(GPU(Free)(data));
}

TEST_F(Calls, EveryAllocationCanBeExported) {
  const std::vector data{allocate(KiB), allocate(KiB), allocate(4 * MiB)};
  GPU(IpcMemHandle_t) handle{};
  for (void* each : data) OK(GPU(IpcGetMemHandle)(&handle, each));
  for (void* each : data) OK(GPU(Free)(each));
}

TEST_F(Calls, AForkedChildGetsTheVendorsError) {
  void* data = allocate(KiB);
  if (fork() == 0)
    _exit(GPU(Free)(data) != GPU(Success) && GPU(Malloc)(&data, 1) != GPU(Success) ? 0 : 1);
  int status = -1;
  wait(&status);
  EXPECT_EQ(status, 0);
  OK(GPU(Free)(data));
}

TEST_F(Calls, AResetFreesEverything) {
  OK(GPU(Free)(allocate(MiB)));
  allocate(MiB);
  OK(GPU(DeviceReset)());
  m_stream = nullptr;
  g_global.data = allocate(MiB);
  OK(GPU(Memset)(g_global.data, 9, MiB));
  EXPECT_EQ(first_byte(g_global.data), 9);
}

}  // namespace
