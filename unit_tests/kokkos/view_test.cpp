// SPDX-License-Identifier: Apache-2.0
#include <set>

#include "../support/fixture.hpp"
#include "../support/kernels.hpp"

namespace tether::test {
namespace {

TETHER_SUITE(Views, SpaceBackends);

template <class B>
using Bytes = Kokkos::View<unsigned char*, MemorySpace<B>>;

/// Steps that can be queued behind a gate. A Kokkos::SYCL blocks its fifth pending launch.
template <class B>
constexpr int queued_steps = is_sycl<B> ? 4 : 100;

TYPED_TEST(Views, MemoryWaitsForWorkOnAnyInstance) {
  const Results results(this->api, KiB);
  const auto parts = partition<TypeParam>(2);
  Bytes<TypeParam> data(uninitialised(parts[0].space(), "data"), KiB);
  this->api.fill(parts[0].native(), data.data(), 1, KiB);
  parts[0].fence();
  Gate gate(this->api, parts[1].native());
  this->api.copy(parts[1].native(), results.data(), data.data(), KiB);
  data = {};
  collect();
  EXPECT_EQ(stats().bytes_pending, KiB + view_header<TypeParam>);
  data = Bytes<TypeParam>(Kokkos::view_alloc(parts[0].space(), "next"), KiB);
  parts[0].fence();
  gate.open();
  parts[1].fence();
  EXPECT_TRUE(results.all_are(1));
  EXPECT_TRUE(collect_until([] { return stats().bytes_pending == 0; }));
}

TYPED_TEST(Views, APinnedSourceMayDropBeforeItsCopy) {
  using Pinned = Kokkos::View<int*, PinnedSpace<TypeParam>>;
  const auto instance = Instance<TypeParam>::create();
  const auto exec = instance.space();
  const Kokkos::View<int*, MemorySpace<TypeParam>> target("target", 100);
  Pinned source("source", 100);
  Kokkos::deep_copy(source, 3);
  Gate gate(this->api, instance.native());
  Kokkos::deep_copy(exec, target, source);
  source = {};
  collect();
  source = Pinned(Kokkos::view_alloc(Kokkos::WithoutInitializing, "next"), 100);
  std::fill_n(source.data(), 100, 9);
  gate.open();
  EXPECT_EQ(sum(exec, target), 300);
}

TYPED_TEST(Views, RunningAheadStaysUnderTheCap) {
  const auto pool = Pool<TypeParam>::create({.max_pending_bytes = 8 * MiB});
  const MemorySpace<TypeParam> space(pool);
  const auto exec = Instance<TypeParam>::create().space();
  for (int step = 0; step < 2000; ++step) {
    const Kokkos::View<int*, MemorySpace<TypeParam>> temporary(
        Kokkos::view_alloc(exec, space, Kokkos::WithoutInitializing, "temporary"),
        (MiB - view_header<TypeParam>) / 4);
    set_to_index(exec, Kokkos::subview(temporary, std::pair(0, 5000)));
  }
  EXPECT_LE(pool.stats().peak_bytes_reserved, 10 * MiB);
}

TYPED_TEST(Views, GoBackAtEveryKindOfFenceWhenThePoolCachesTooMuch) {
  const auto pool = Pool<TypeParam>::create({.max_cached_bytes = MiB});
  const auto instance = Instance<TypeParam>::create();
  const std::vector<std::function<void()>> fences{
      [] { Kokkos::fence(); }, [&] { instance.fence(); }, [&] { instance.space().fence(); }};
  for (const auto& fence : fences) {
    const auto drop_one = [&]<class Space>(const Space& space) {
      Kokkos::View<char*, Space> view(
          Kokkos::view_alloc(instance.space(), space, Kokkos::WithoutInitializing, "v"), 8 * MiB);
      view = {};
      fence();
      EXPECT_EQ(pool.stats().bytes_reserved, 0U) << &fence - fences.data();
    };
    drop_one(MemorySpace<TypeParam>(pool));
    drop_one(OrderedSpace<TypeParam>(pool));
  }
}

TYPED_TEST(Views, DropWithoutWaitingForAnyStream) {
  if (launches_wait<TypeParam>) GTEST_SKIP() << "Kokkos fences after each launch";
  auto instance = Instance<TypeParam>::create();
  const Gate gate(this->api, instance.native());
  for (int i = 0; i < queued_steps<TypeParam>; ++i) {
    const Kokkos::View<int*, MemorySpace<TypeParam>> data(
        Kokkos::view_alloc(instance.space(), "data"), 1000);
    set_to_index(instance.space(), data);
  }
  instance = {};
  collect();
  EXPECT_GE(stats().bytes_in_use + stats().bytes_pending, queued_steps<TypeParam> * 4000U);
}

TYPED_TEST(Views, InACachedResourceDoNotKeepTheirInstance) {
  {
    const auto instance = Instance<TypeParam>::create();
    instance.template cached<Bytes<TypeParam>>(
        0, [&] { return Bytes<TypeParam>(Kokkos::view_alloc(instance.space(), "twiddles"), KiB); });
  }
  EXPECT_TRUE(collect_until([] { return stats().live_instances + stats().bytes_in_use == 0; }));
}

TYPED_TEST(Views, InOrderedSpaceAreReusedAtOnceByTheirInstanceAlone) {
  if (under_asan && is_host<TypeParam>)
    GTEST_SKIP() << "dropped memory is poisoned, and not reused";
  if (launches_wait<TypeParam>) GTEST_SKIP() << "Kokkos fences after each launch";
  using Ordered = Kokkos::View<int*, OrderedSpace<TypeParam>>;
  const auto parts = partition<TypeParam>(2);
  const auto exec = parts[0].space();
  const Kokkos::View<int*, MemorySpace<TypeParam>> result("result", MiB);
  Gate endless(this->api, parts[0].native());
  std::set<const int*> addresses;
  for (int step = 0; step < queued_steps<TypeParam>; ++step) {
    const Ordered temporary(uninitialised(exec, "temporary"), MiB);
    set_to_index(exec, temporary);
    Kokkos::deep_copy(exec, result, temporary);
    addresses.insert(temporary.data());
  }
  EXPECT_EQ(addresses.size(), 1U);
  EXPECT_FALSE(addresses.contains(Ordered(uninitialised(parts[1].space(), "other"), MiB).data()));
  const auto without_instance = [] {
    return Ordered(Kokkos::view_alloc(Kokkos::WithoutInitializing, "any"), MiB).data();
  };
  EXPECT_NE(without_instance(), without_instance());
  endless.open();
  EXPECT_EQ(sum(exec, result), sum_below(MiB));
}

TYPED_TEST(Views, ALoopBesideEndlessWorkDoesNotWaitWithinTheBound) {
  const auto parts = partition<TypeParam>(2);
  const Gate endless(this->api, parts[0].native());
  for (int step = 0; step < 8; ++step)
    Bytes<TypeParam>(uninitialised(parts[1].space(), "t"), 32 * MiB);
  EXPECT_EQ(stats().bytes_pending, 8 * (32 * MiB + view_header<TypeParam>));
  EXPECT_TRUE(parts[1].workspace(256).valid());
}

TYPED_TEST(Views, TakeTheDefaultPoolThatTheUserSets) {
  using B = TypeParam;
  const Bytes<B> earlier("earlier", KiB);
  const Pool<B> first = default_pool<B>();
  const auto mine = Pool<B>::create({.max_bytes = 4 * MiB});
  const auto pinned = Pool<B>::create({.pinned = true});
  set_default_pool(mine);
  set_default_pool(pinned);
  EXPECT_EQ(default_pool<B>(), mine);
  EXPECT_EQ(Instance<B>::create().pool(), mine);
  const Bytes<B> later("later", 2 * KiB);
  const Kokkos::View<char*, PinnedSpace<B>> staging("staging", 3 * KiB);
  EXPECT_EQ(first.stats().bytes_in_use, KiB + view_header<B>);
  EXPECT_EQ(mine.stats().bytes_in_use, 2 * KiB + view_header<B>);
  EXPECT_EQ(pinned.stats().bytes_in_use, 3 * KiB + view_header<B>);
  EXPECT_THROW(Bytes<B>("large", 5 * MiB), OutOfMemory);
  set_default_pool(first);
  EXPECT_EQ(Bytes<B>("large", 5 * MiB).size(), 5 * MiB);
  EXPECT_ERROR(set_default_pool(Pool<B>{}), "empty");
}

struct Counted {
  KOKKOS_FUNCTION ~Counted() {
    if (destroyed != nullptr) *destroyed = 1;
  }
  int* destroyed = nullptr;
};

TYPED_TEST(Views, RunTheirElementsDestructors) {
  const Kokkos::View<int, PinnedSpace<TypeParam>> flag("flag");
  {
    const Kokkos::View<Counted*, PinnedSpace<TypeParam>> elements(
        Kokkos::view_alloc(Instance<TypeParam>::create().space(), "elements"), 1);
    Kokkos::fence();
    elements(0).destroyed = flag.data();
  }
  EXPECT_EQ(flag(), 1);
}

TYPED_TEST(Views, AndSpacesAreSafeToDropAfterFinalize) {
  const auto exec = Instance<TypeParam>::create().space();
  const Bytes<TypeParam> data(Kokkos::view_alloc(exec, "data"), KiB);
  const Kokkos::View<Counted*, typename MemorySpace<TypeParam>::kokkos_space> stock(
      Kokkos::view_alloc(exec, "runs a kernel on exec as it goes"), 1);
  finalize();
  EXPECT_EQ(stats().bytes_reserved, 0U);
  EXPECT_ERROR(Bytes<TypeParam>("late", 1), "finalize");
}

TYPED_TEST(Views, NameTheirLabelWhenMemoryRunsOut) {
  const MemorySpace<TypeParam> space(Pool<TypeParam>::create({.max_bytes = MiB}));
  EXPECT_ERROR(Bytes<TypeParam>(Kokkos::view_alloc(space, std::string("big\n%n")),
                                2 * MiB - view_header<TypeParam>),
               "\"big\\x0a%n\": 2097152 bytes asked");
  const auto make = [&](const char* label, std::size_t bytes) {
    return Bytes<TypeParam>(Kokkos::view_alloc(space, std::string(label)),
                            bytes - view_header<TypeParam>);
  };
  const std::array held{make("one", 3 * KiB), make("many", 2 * KiB), make("many", 2 * KiB)};
  EXPECT_ERROR(make("more", MiB),
               "Held most: 4096 bytes by View \"many\"; 3072 bytes by View \"one\"");
  EXPECT_ERROR(PinnedSpace<TypeParam>{Pool<TypeParam>::create()}, "not pinned");
}

}  // namespace
}  // namespace tether::test
