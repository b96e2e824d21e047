// SPDX-License-Identifier: Apache-2.0
#include <cuda_runtime_api.h>

#define GPU(name) cuda##name
#define GPU_ALLOCATE_PINNED cudaHostAlloc
#define GPU_FREE_PINNED cudaFreeHost
#include "calls_test.hpp"

namespace {

TEST_F(Calls, EachFreeTakesItsOwnKindOfMemory) {
  void* device = allocate(KiB);
  void* pinned = nullptr;
  OK(cudaMallocHost(&pinned, KiB));
  FAILS(cudaFreeHost(device), cudaErrorInvalidValue);
  FAILS(cudaFree(pinned), cudaErrorInvalidValue);
  OK(cudaFreeAsync(device, m_stream));
  OK(cudaFreeHost(pinned));
}

TEST_F(Calls, FlagsAreKept) {
  void* data = nullptr;
  unsigned flags = 0;
  OK(cudaHostAlloc(&data, KiB, cudaHostAllocWriteCombined));
  OK(cudaHostGetFlags(&flags, data));
  EXPECT_NE(flags & cudaHostAllocWriteCombined, 0U);
  OK(cudaFreeHost(data));
  FAILS(cudaMallocManaged(&data, KiB, 0x70), cudaErrorInvalidValue);
}

TEST_F(Calls, OtherAllocatorsGetWhatIsCached) {
  std::size_t unused = 0;
  std::size_t total = 0;
  OK(cudaMemGetInfo(&unused, &total));
  OK(cudaFree(allocate(unused / 64)));
  void* data = nullptr;
  std::size_t pitch = 0;
  OK(cudaMallocPitch(&data, &pitch, MiB, unused / 128 * 127 / MiB));
  OK(cudaFree(data));
}

}  // namespace
