// SPDX-License-Identifier: Apache-2.0
#include <thread>

#include "../support/fixture.hpp"
#include "device/driver.hpp"

namespace tether::test {
namespace {

template <class B>
class Capture : public BackendTest<B> {
 protected:
  void SetUp() override {
    if (is_host<B> || is_sycl<B>) GTEST_SKIP() << B::name << " has no graphs that hold objects";
    BackendTest<B>::SetUp();
  }
};
TYPED_TEST_SUITE(Capture, Backends);

TYPED_TEST(Capture, DropsAndGuardedCallsOnOtherThreadsDoNotSpoilIt) {
  const Results results(this->api, KiB);
  const auto instance = Instance<TypeParam>::create();
  const auto data = instance.workspace(KiB);
  auto others = partition<TypeParam>(4);
  std::vector<Workspace<TypeParam>> arrays;
  arrays.reserve(others.size());
  for (const auto& other : others) arrays.push_back(other.workspace(MiB));
  arrays[0].used_on(others[1]);

  this->api.begin_capture(instance.native());
  this->api.fill(instance.native(), data.data(), 1, KiB);
  std::jthread([&] { arrays.clear(), others.resize(1); }).join();
  {
    const CaptureGuard guard;
    std::jthread([&] {
      collect();
      others[0].workspace(64 * MiB);
      others[0].keep_alive(0);
      others[0].record().wait();
      others[0].fence();
      Instance<TypeParam>::create().workspace(KiB);
      EXPECT_ERROR(release_unused(), "CaptureGuard");
    }).join();
  }
  this->api.copy(instance.native(), results.data(), data.data(), KiB);
  void* graph = this->api.end_capture(instance.native());

  this->api.launch_graph(graph, instance.native());
  instance.fence();
  this->api.destroy_graph(graph);
  EXPECT_TRUE(results.all_are(1));
}

template <class B>
class CaptureWithOwnership : public Capture<B> {
  void SetUp() override {
    Capture<B>::SetUp();
    if (!this->IsSkipped() && !B::make_driver()->graphs_own_objects())
      GTEST_SKIP() << "before ROCm 6.2, a graph cannot hold objects";
  }
};
TYPED_TEST_SUITE(CaptureWithOwnership, Backends);

TYPED_TEST(CaptureWithOwnership, TheGraphKeepsWhatWasTakenForIt) {
  const Results results(this->api, KiB);
  const auto instance = Instance<TypeParam>::create();
  Witness kept;
  Witness plan;
  const auto make = [&] { return plan.object(); };
  instance.template cached<std::shared_ptr<int>>(0, make);

  this->api.begin_capture(instance.native());
  {
    const auto data = instance.workspace(MiB);
    this->api.fill(instance.native(), data.data(), 3, KiB);
    this->api.copy(instance.native(), results.data(), data.data(), KiB);
    instance.keep_alive(kept.object());
    instance.template cached<std::shared_ptr<int>>(0, make);
  }
  void* graph = this->api.end_capture(instance.native());

  release_unused();
  EXPECT_EQ(stats().bytes_in_use, MiB);
  EXPECT_FALSE(kept.gone() || plan.gone());
  this->api.launch_graph(graph, instance.native());
  instance.fence();
  EXPECT_TRUE(results.all_are(3));

  this->api.destroy_graph(graph);
  EXPECT_TRUE(collect_until([&] { return stats().bytes_in_use == 0 && kept.gone(); }));
}

TYPED_TEST(CaptureWithOwnership, WorkspacesTakenInTurnShareMemory) {
  if (unified_build) GTEST_SKIP() << "the host can write them";
  const Results results(this->api, 50);
  const auto instance = Instance<TypeParam>::create();
  this->api.begin_capture(instance.native());
  const auto held = instance.workspace(4 * MiB);
  for (int i = 0; i < 50; ++i) {
    const auto data = instance.workspace(4 * MiB);
    EXPECT_NE(data.data(), held.data());
    this->api.fill(instance.native(), data.data(), 4, KiB);
    this->api.copy(instance.native(), results.data() + i, data.data(), 1);
  }
  void* graph = this->api.end_capture(instance.native());
  EXPECT_EQ(stats().bytes_in_use, 8 * MiB);
  this->api.launch_graph(graph, instance.native());
  instance.fence();
  this->api.destroy_graph(graph);
  EXPECT_TRUE(results.all_are(4));
}

TYPED_TEST(CaptureWithOwnership, WhatCannotBeSafeIsRefusedAndTheCaptureGoesOn) {
  const auto native = this->new_stream();
  const auto instance = this->wrap(native);
  const auto helper = Instance<TypeParam>::create();
  this->api.begin_capture(native);
  {
    const CaptureGuard guard;
    const auto fork = instance.record();
    helper.wait_for(fork);
    this->api.fill(helper.native(), helper.workspace(KiB).data(), 1, KiB);
    instance.wait_for(helper.record());
    EXPECT_TRUE(this->wrap(native).workspace(KiB).valid());

    EXPECT_ERROR(fork.done(), "recorded during a graph capture");
    EXPECT_ERROR(instance.fence(), "capturing");
    EXPECT_ERROR(instance.detach(), "CaptureGuard");
    EXPECT_ERROR(instance.template cached<int>(0, [] { return 0; }), "before the capture");
    EXPECT_ERROR(Stream<TypeParam>::adopt(native), "capturing");
  }
  this->api.destroy_graph(this->api.end_capture(native));
  instance.detach();
  this->api.destroy_stream(native);
}

}  // namespace
}  // namespace tether::test
