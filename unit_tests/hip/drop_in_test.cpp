// SPDX-License-Identifier: Apache-2.0
// The drop-in's promises that only the stand-in can check. They hold without the drop-in too.

#include <gtest/gtest.h>
#include <hip/hip_runtime_api.h>

#include <array>
#include <set>

#include "stand_in.hpp"

namespace tether::stand_in {
namespace {

TEST(AmdCalls, PinnedMemoryKeepsTheCoherenceOfItsFlags) {
  for (int round = 0; round < 40; ++round) {
    for (const unsigned flags : std::array<unsigned, 4>{
             0, hipHostMallocPortable, hipHostMallocMapped, hipHostMallocNonCoherent}) {
      void* data = nullptr;
      ASSERT_EQ(hipHostMalloc(&data, 4096, flags), hipSuccess);
      EXPECT_EQ(is_coherent(data), flags == 0 || flags == hipHostMallocMapped) << flags;
      EXPECT_EQ(hipHostFree(data), hipSuccess);
    }
  }
}

TEST(AmdCalls, ManagedBlocksKeepTheirOwnGrainAndLength) {
  void* first = nullptr;
  void* second = nullptr;
  for (void** data : {&first, &second}) {
    ASSERT_EQ(hipMallocManaged(data, 1000, hipMemAttachGlobal), hipSuccess);
    EXPECT_EQ(hipMemAdvise(*data, 1000, hipMemAdviseSetCoarseGrain, 0), hipSuccess);
  }
  EXPECT_EQ(hipMemAdvise(first, 1000, hipMemAdviseUnsetCoarseGrain, 0), hipSuccess);
  EXPECT_EQ(hipFree(first), hipSuccess);
  EXPECT_TRUE(is_coarse_grained(second));
  EXPECT_EQ(hipStreamAttachMemAsync(nullptr, second, 1000, hipMemAttachGlobal), hipSuccess);
  EXPECT_EQ(hipFree(second), hipSuccess);
}

TEST(AmdCalls, TheSizeAttributeIsWhatWasAskedAndHas32Bits) {
  void* data = nullptr;
  ASSERT_EQ(hipMalloc(&data, 1000), hipSuccess);
  std::array<std::uint32_t, 2> size{0, 7};
  EXPECT_EQ(hipPointerGetAttribute(size.data(), HIP_POINTER_ATTRIBUTE_RANGE_SIZE, data),
            hipSuccess);
  EXPECT_EQ(size, (std::array<std::uint32_t, 2>{1000, 7}));
  EXPECT_EQ(hipFree(data), hipSuccess);
}

TEST(AmdCalls, EachAllocationShowsANewBufferId) {
  std::set<std::uint32_t> ids;
  for (int i = 0; i < 100; ++i) {
    void* data = nullptr;
    std::uint32_t id = 0;
    ASSERT_EQ(hipMalloc(&data, 4096), hipSuccess);
    EXPECT_EQ(hipPointerGetAttribute(&id, HIP_POINTER_ATTRIBUTE_BUFFER_ID, data), hipSuccess);
    ASSERT_TRUE(ids.insert(id).second);
    EXPECT_EQ(hipFree(data), hipSuccess);
  }
}

TEST(AmdCalls, StreamOrderedAllocationsStillWork) {
  void* data = nullptr;
  ASSERT_EQ(hipMallocAsync(&data, 4096, nullptr), hipSuccess);
  EXPECT_EQ(hipFreeAsync(data, nullptr), hipSuccess);
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
}

}  // namespace
}  // namespace tether::stand_in
