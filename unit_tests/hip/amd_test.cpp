// SPDX-License-Identifier: Apache-2.0
// What only AMD's runtime needs. These run on the stand-in, in both orders of linking.

#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#undef __noinline__  // HIP's macro breaks an attribute in the standard library

#include <thread>

#include "../support/fixture.hpp"
#include "stand_in.hpp"

namespace tether::test {
namespace {

using namespace std::chrono_literals;
using Amd = BackendTest<Hip>;

TEST_F(Amd, TheStandInCatchesAnEventThatOutlivesItsStream) {
  const auto misuse = [&] {
    hipStream_t stream = new_stream();
    hipEvent_t event = nullptr;
    static_cast<void>(hipEventCreateWithFlags(&event, 0));
    static_cast<void>(hipEventRecord(event, stream));
    api.destroy_stream(stream);
    static_cast<void>(hipEventQuery(event));
  };
  EXPECT_DEATH(misuse(), "an event was used after its stream died");
}

TEST_F(Amd, AnEventOutlivesAStreamThatAnyLibraryDestroys) {
  void* library = dlopen(OTHER_LIBRARY, RTLD_NOW);
  ASSERT_NE(library, nullptr);
  auto* const in_library =
      reinterpret_cast<decltype(&hipStreamDestroy)>(dlsym(library, "destroy_in_library"));
  for (const bool here : {true, false}) {
    hipStream_t native = new_stream();
    const auto instance = wrap(native);
    api.callback(native, [] { std::this_thread::sleep_for(10ms); });
    const Event<Hip> event = instance.record();
    EXPECT_EQ(here ? hipStreamDestroy(native) : in_library(native), hipSuccess);
    EXPECT_TRUE(event.done());
    event.wait();
    Instance<Hip>::create().wait_for(event);
  }
}

TEST_F(Amd, MemoryIsNotReusedWhileAnotherThreadDestroysItsStream) {
  const auto other = Instance<Hip>::create();
  hipStream_t native = new_stream();
  Gate gate(api, native);
  api.fill(native, wrap(native).workspace(MiB).data(), 1, MiB);
  const std::jthread destroyer([&] { EXPECT_EQ(hipStreamDestroy(native), hipSuccess); });
  std::this_thread::sleep_for(50ms);
  const std::jthread opener([&] { std::this_thread::sleep_for(50ms), gate.open(); });
  release_unused();  // the stand-in aborts if this frees the workspace too early
  EXPECT_EQ(stats().bytes_reserved, 0U);
}

TEST_F(Amd, DestroyingABadStreamStillGivesHipsOwnError) {
  hipStream_t native = new_stream();
  wrap(native);
  EXPECT_EQ(hipStreamDestroy(native), hipSuccess);
  EXPECT_EQ(hipStreamDestroy(native), hipErrorContextIsDestroyed);
  EXPECT_EQ(hipGetLastError(), hipErrorContextIsDestroyed);
}

TEST_F(Amd, PinnedMemoryIsCoherent) {
  const auto instance = Instance<Hip>::create({}, Pool<Hip>::create({.pinned = true}));
  EXPECT_TRUE(stand_in::is_coherent(instance.workspace(KiB).data()));
}

TEST_F(Amd, ManagedMemoryIsCoarseGrainedUntilItIsReturned) {
  const auto instance = Instance<Hip>::create({}, Pool<Hip>::create({.managed = true}));
  const void* data = instance.workspace(KiB).data();
  EXPECT_TRUE(stand_in::is_coarse_grained(data));
  release_unused();
  EXPECT_FALSE(stand_in::is_coarse_grained(data));
}

TEST_F(Amd, MemoryWaitsForWorkOnEveryDevice) {
  const auto first = Instance<Hip>::create({.device = 0});
  const auto second = Instance<Hip>::create({.device = 1});
  Gate gate(api, second.native());
  {
    const auto data = first.workspace(MiB);
    second.wait_for(first.record());
    api.fill(second.native(), data.data(), 1, MiB);
  }
  EXPECT_TRUE(stays_pending(second.record()));
  collect();
  EXPECT_EQ(stats().bytes_pending, MiB);
  gate.open();
  EXPECT_TRUE(collect_until([] { return stats().bytes_pending == 0; }));
  int current = -1;
  EXPECT_EQ(hipGetDevice(&current), hipSuccess);
  EXPECT_EQ(current, 0);
}

}  // namespace
}  // namespace tether::test
