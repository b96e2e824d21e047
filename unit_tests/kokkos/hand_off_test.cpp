// SPDX-License-Identifier: Apache-2.0
// Stream-ordered memory that the host or another instance comes to use in a legal way.

#include <Kokkos_DualView.hpp>
#include <set>

#include "../support/fixture.hpp"
#include "../support/kernels.hpp"

namespace tether::test {
namespace {

TETHER_SUITE(HandOff, SpaceBackends);

template <class B>
using Ordered = Kokkos::View<int*, OrderedSpace<B>>;

TYPED_TEST(HandOff, AHaloSurvivesItsDropAfterEveryWayOfSynchronizing) {
  using Synchronize = std::function<void(const Instance<TypeParam>&, const Instance<TypeParam>&)>;
  const std::vector<Synchronize> ways{
      [](const auto& from, const auto& to) { to.wait_for(from.record()); },
      [](const auto& from, const auto&) { from.record().wait(); },
      [](const auto& from, const auto&) { from.fence(); },
      [this](const auto& from, const auto&) { this->wrap(from.native()).fence(); },
      [](const auto&, const auto&) { Kokkos::fence(); },
      [](const auto& from, const auto&) { from.space().fence(); }};
  for (std::size_t way = 0; way < ways.size(); ++way) {
    const Results results(this->api, KiB);
    const auto parts = partition<TypeParam>(2);  // on a new stream, blocks are reused at once
    Ordered<TypeParam> halo(uninitialised(parts[0].space(), "halo"), KiB);
    this->api.fill(parts[0].native(), halo.data(), 1, KiB);
    ways[way](parts[0], parts[1]);
    Gate gate(this->api, parts[1].native());
    this->api.copy(parts[1].native(), results.data(), halo.data(), KiB);
    halo = {};
    const Ordered<TypeParam> next(uninitialised(parts[0].space(), "next"), KiB);
    this->api.fill(parts[0].native(), next.data(), 2, KiB);
    parts[0].fence();
    gate.open();
    parts[1].fence();
    EXPECT_TRUE(results.all_are(1)) << "way " << way;
  }
}

TYPED_TEST(HandOff, AWaitBeforeTheAllocationCountsUntilTheOwnerHasNewWork) {
  if (launches_wait<TypeParam> || under_asan) GTEST_SKIP() << "no block is reused in flight";
  const auto parts = partition<TypeParam>(2);
  const auto exec = parts[0].space();
  const Ordered<TypeParam> own(uninitialised(exec, "own"), 100);
  set_to_index(exec, own);
  const auto next_address = [&] {
    return Ordered<TypeParam>(uninitialised(exec, "t"), 100).data();
  };
  const Gate gate(this->api, parts[1].native());
  parts[1].wait_for(parts[0].record());
  parts[0].fence();
  EXPECT_EQ((std::set{next_address(), next_address(), next_address()}).size(), 3U);
  const Gate work_that_tether_cannot_see(this->api, parts[0].native());
  // The stream has been idle several times, so on a GPU Tether asks again at the next mark.
  for (int block = 0; block < 100; ++block) next_address();
  EXPECT_EQ(next_address(), next_address());
}

TYPED_TEST(HandOff, ACopyToOrdinaryHostMemoryBlocksTheCaller) {
  if (is_sycl<TypeParam>) GTEST_SKIP() << "SYCL makes no such promise";
  const auto instance = Instance<TypeParam>::create();
  const Kokkos::View<int*, MemorySpace<TypeParam>> data("data", 100);
  const Kokkos::View<int*, Kokkos::HostSpace> on_host("on host", 100);
  with_late_work(instance, [&] {
    set_to_index(instance.space(), data);
    Kokkos::deep_copy(instance.space(), on_host, data);
    EXPECT_EQ(on_host(99), 99);
  });
}

TYPED_TEST(HandOff, AMirrorOfAnOrderedViewIsSafeToFill) {
  if (launches_wait<TypeParam>) GTEST_SKIP() << "Kokkos fences after each launch";
  const auto instance = Instance<TypeParam>::create();
  const auto exec = instance.space();
  Gate gate(this->api, instance.native());
  set_to_index(exec, Ordered<TypeParam>(uninitialised(exec, "earlier"), 100));
  const Ordered<TypeParam> data(uninitialised(exec, "data"), 100);
  const auto mirror = Kokkos::create_mirror_view(data);
  std::fill_n(mirror.data(), 100, 3);
  gate.open();
  Kokkos::deep_copy(exec, data, mirror);
  EXPECT_EQ(sum(exec, data), 300);
}

TYPED_TEST(HandOff, AnOrderedViewIsInitialisedAfterEarlierWork) {
  if (launches_wait<TypeParam>) GTEST_SKIP() << "Kokkos fences after each launch";
  const auto instance = Instance<TypeParam>::create();
  const auto exec = instance.space();
  Gate gate(this->api, instance.native());
  set_to_index(exec, Ordered<TypeParam>(uninitialised(exec, "earlier"), 100));
  const Ordered<TypeParam> zeros(Kokkos::view_alloc(exec, "zeros"), 100);
  gate.open();
  EXPECT_EQ(sum(exec, zeros), 0);
}

TYPED_TEST(HandOff, AViewHoldsItsWorkspace) {
  const auto instance = Instance<TypeParam>::create();
  auto first = instance.workspace(KiB).template view<int>(256);
  instance.fence();
  EXPECT_NE(instance.workspace(KiB).data(), first.data());
  EXPECT_EQ(stats().bytes_in_use, KiB);
  first = {};
  EXPECT_EQ(stats().bytes_in_use, 0U);
}

TYPED_TEST(HandOff, ResizeAndDualViewSeeAnInstancesWork) {
  const auto instance = Instance<TypeParam>::create();
  Kokkos::View<int*, MemorySpace<TypeParam>> data("data", 100);
  with_late_work(instance,
                 [&] { set_to_index(instance.space(), data), Kokkos::resize(data, 200); });
  EXPECT_EQ(sum(instance.space(), data), sum_below(100));

  Kokkos::DualView<int*, MemorySpace<TypeParam>> dual("dual", 100);
  with_late_work(instance, [&] {
    set_to_index(instance.space(), dual.view_device());
    dual.modify_device();
    dual.sync_host();
    EXPECT_EQ(dual.view_host()(99), 99);
  });
}

}  // namespace
}  // namespace tether::test
