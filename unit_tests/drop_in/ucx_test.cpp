// SPDX-License-Identifier: Apache-2.0
// A real UCX on the stand-in driver. The script ucx_test builds this program, and runs each test
// with and without the drop-in.

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <ucm/api/ucm.h>
#include <ucp/api/ucp.h>

#include <array>
#include <map>
#include <random>

#include "stand_in_driver.hpp"

/// What UCX patches a function with. libucm exports it, but its header is not installed.
extern "C" ucs_status_t ucm_bistro_patch(void* function, void* hook, const char* name,
                                         void** original, void** restore_point);

namespace {

using stand_in::driver;
using stand_in::MiB;

#define OK(call) EXPECT_EQ(call, CUDA_SUCCESS)

const bool g_has_drop_in = dlsym(RTLD_DEFAULT, "tether_drop_in_connect") != nullptr;

/// The size of each allocation, by its address.
using Ranges = std::map<CUdeviceptr, std::size_t>;

Ranges drivers_ranges() {
  Ranges ranges;
  for (const auto& [address, allocation] : driver().allocations) ranges[address] = allocation.size;
  return ranges;
}

/// Follows UCX's events, as its memory-type cache and its registration cache do.
class Ucx : public testing::Test {
 protected:
  void SetUp() override {
    CUcontext context = nullptr;
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    ASSERT_EQ(ucm_set_event_handler(events, 1000, on_event, this), UCS_OK);
    m_ranges.clear();  // UCX begins with guesses from the process's mappings
  }
  void TearDown() override { ucm_unset_event_handler(events, on_event, this); }

  static void on_event(ucm_event_type_t type, ucm_event_t* event, void* test) {
    Ucx& self = *static_cast<Ucx*>(test);
    const auto address = reinterpret_cast<CUdeviceptr>(event->mem_type.address);
    if (type == UCM_EVENT_MEM_TYPE_ALLOC) {
      self.m_ranges[address] = event->mem_type.size;
      return;
    }
    EXPECT_EQ(event->mem_type.size, self.m_ranges[address]) << "a free covers its whole block";
    self.m_ranges.erase(address);
    self.m_registered.erase(address);
  }

  static constexpr int events = UCM_EVENT_MEM_TYPE_ALLOC | UCM_EVENT_MEM_TYPE_FREE;
  Ranges m_ranges;
  /// By address, the buffer id of the memory that was there when it was registered.
  std::map<CUdeviceptr, std::uint64_t> m_registered;
};

TEST_F(Ucx, StartsWithItsRegistrationCache) {
  ucp_config_t* config = nullptr;
  ASSERT_EQ(ucp_config_read(nullptr, nullptr, &config), UCS_OK);
  ASSERT_EQ(ucp_config_modify(config, "RCACHE_ENABLE", "yes"), UCS_OK);
  ucp_params_t parameters{};
  parameters.field_mask = UCP_PARAM_FIELD_FEATURES;
  parameters.features = UCP_FEATURE_TAG;
  ucp_context_h context = nullptr;
  ASSERT_EQ(ucp_init(&parameters, config, &context), UCS_OK);
  ucp_cleanup(context);
  ucp_config_release(config);
}

TEST_F(Ucx, NoRegistrationOutlivesItsMemory) {
  constexpr std::uint64_t steps = 2000;
  std::mt19937 random(1);
  std::array<CUdeviceptr, 16> held{};
  for (std::uint64_t step = 0; step < steps; ++step) {
    CUdeviceptr& data = held[random() % held.size()];
    if (data != 0) OK(cuMemFree(data));
    const std::size_t bytes = 1 + (random() % (200 * MiB));  // enough to overflow the cache
    OK(cuMemAlloc(&data, bytes));

    const std::uint64_t id = driver().allocations.at(data).id;
    m_registered.try_emplace(data, id);
    ASSERT_EQ(m_registered[data], id);
    ASSERT_EQ(m_ranges, drivers_ranges());

    // UCX measures a block before it shares it with another rank.
    if (step % 5 != 0) continue;
    CUdeviceptr start = 0;
    std::size_t size = 0;
    OK(cuMemGetAddressRange(&start, &size, data));
    ASSERT_EQ(size, bytes);
  }
  if (!g_has_drop_in) return;
  EXPECT_LT(driver().allocation_count, steps * 3 / 4) << "the cache still serves";
}

#ifdef __x86_64__
decltype(&cuMemFree) g_unhooked_free = nullptr;
int g_hooked_frees = 0;

CUresult hooked_free(CUdeviceptr data) {
  ++g_hooked_frees;
  return g_unhooked_free(data);
}

/// Other libraries, and UCX before 1.16, patch what they find in the global scope. This hook is far
/// from the function, so it takes the longest jump, for which the stand-in's own has no room.
TEST(Patcher, HooksTheDropInsFunction) {
  if (!g_has_drop_in) GTEST_SKIP() << "no drop-in";
  CUcontext context = nullptr;
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  ASSERT_EQ(
      ucm_bistro_patch(dlsym(RTLD_DEFAULT, "cuMemFree_v2"), reinterpret_cast<void*>(&hooked_free),
                       "cuMemFree_v2", reinterpret_cast<void**>(&g_unhooked_free), nullptr),
      UCS_OK);
  for (int i = 0; i < 3; ++i) {
    CUdeviceptr data = 0;
    OK(cuMemAlloc(&data, MiB));
    OK(cuMemFree(data));
  }
  EXPECT_EQ(g_hooked_frees, 3);
  EXPECT_EQ(driver().allocation_count, 1U);
}
#endif

}  // namespace
