// SPDX-License-Identifier: Apache-2.0
// Stream-ordered memory that the host or another instance comes to use in a legal way.

#include <Kokkos_DualView.hpp>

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
  const auto parts = partition<TypeParam>(2);
  for (std::size_t way = 0; way < ways.size(); ++way) {
    const Results results(this->api, KiB);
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

/// Runs `call` while `instance` is held back, until a moment after the call has begun.
template <class B, class Call>
void with_late_work(const Instance<B>& instance, const Call& call) {
  Gate gate(native_api<B>(), instance.native());
  const std::jthread opener([&, event = instance.record()] { stays_pending(event), gate.open(); });
  call();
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
