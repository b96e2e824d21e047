// SPDX-License-Identifier: Apache-2.0
// What a graph holds, when it is stale, and which uses of Views a capture refuses.
#include <set>

#include "../support/steps.hpp"

namespace tether::test {
namespace {

TETHER_REPLAY_SUITE(ReplayViews);

TYPED_TEST(ReplayViews, AGraphIsStaleOnceAViewIsReplacedHoweverItsWorkReachedIt) {
  using Exec = typename TypeParam::execution_space;
  const auto instance = Instance<TypeParam>::create();
  const Longs<TypeParam> other("other", points);
  const auto check = [&](const auto& make, const char* kind) {
    Mix<TypeParam> member;
    std::vector<std::function<void(const Exec&)>> ways{
        [&](const Exec& exec) { this->add(exec, member.to, 1); }};
    // Only these two tell what a kernel's arguments are, when Kokkos alone has copied its functor.
    if (is_host<TypeParam> || std::is_same_v<TypeParam, Cuda>)
      ways.emplace_back([&](const Exec& exec) { member.launch(exec); });
    if (KOKKOS_VERSION >= 40000)  // before that, such a copy fences
      ways.emplace_back([&](const Exec& exec) { Kokkos::deep_copy(exec, member.to, other); });
    for (std::size_t way = 0; way < ways.size(); ++way) {
      member.to = make();
      const auto graph = instance.capture(ways[way]);
      const auto twin = instance.capture(ways[way]);
      graph.launch();
      EXPECT_FALSE(graph.stale()) << kind << way;
      member.to = make();
      EXPECT_TRUE(graph.stale() && twin.stale()) << kind << way;
      EXPECT_ERROR(graph.launch(), "its View \"member\" has been resized or destroyed");
    }
  };
  check([] { return Longs<TypeParam>("member", points); }, "pooled ");
  check([] { return StockLongs<TypeParam>("member", points); }, "stock ");
  EXPECT_TRUE(Graph<TypeParam>().stale());
}

TYPED_TEST(ReplayViews, ViewsThatTheFunctionHoldsByValueLiveAsLongAsTheGraph) {
  const auto instance = Instance<TypeParam>::create();
  const Longs<TypeParam> total("total", points);
  Graph<TypeParam> graph;
  {
    const StockLongs<TypeParam> increments("increments", points);
    this->set(instance.space(), increments, 3);
    graph = instance.capture([=, this](const auto& exec) { this->add(exec, total, increments); });
  }
  release_unused();
  graph.launch();
  EXPECT_EQ(this->value_of(total), 3);
}

TYPED_TEST(ReplayViews, AGraphHoldsAnOlderWorkspaceAndATemporaryFromBeforeAJoin) {
  const auto parts = partition<TypeParam>(2);
  const Longs<TypeParam> total("total", points);
  auto older = parts[0].workspace(KiB);
  const auto graph = parts[0].capture([&](const auto& exec) {
    const OrderedLongs<TypeParam> early(uninitialised(parts[1].space(), "early"), KiB / 8);
    this->set(exec, older.template view<long>(points), 1);
    parts[1].wait_for(parts[0].record());
    this->set(parts[1].space(), early, 2);
    this->add(parts[1].space(), total, early);
  });
  older = {};
  release_unused();
  EXPECT_EQ(stats().bytes_in_use, (3 * KiB) + (2 * view_header<TypeParam>));
  graph.launch();
  EXPECT_EQ(this->value_of(total), 2);
}

TYPED_TEST(ReplayViews, TheFunctionMayNeitherKeepNorReplaceNorResizeAView) {
  const auto instance = Instance<TypeParam>::create();
  Longs<TypeParam> u("u", points);
  StockLongs<TypeParam> stock("stock", points);
  Longs<TypeParam> lazy;
  this->set(instance.space(), u, 5);
  this->set(instance.space(), stock, 6);

  EXPECT_MENTIONS(this->refusal(instance,
                                [&](const auto& exec) {
                                  lazy = Longs<TypeParam>(Kokkos::view_alloc(exec, "lazy"), points);
                                }),
                  "keeps the View \"lazy\", which it has made. That View has not been filled");
  EXPECT_MENTIONS(
      this->refusal(instance,
                    [&](const auto& exec) { this->add(exec, u, std::exchange(lazy, {})); }),
      "replaces or destroys the View \"lazy\"");
  EXPECT_MENTIONS(this->refusal(instance, [&](const auto&) { Kokkos::resize(u, 2 * points); }),
                  "resizes or reallocates the View \"u\"");
  EXPECT_MENTIONS(this->refusal(instance, [&](const auto&) { Kokkos::realloc(u, 2 * points); }),
                  "resizes or reallocates the View \"u\"");
  EXPECT_MENTIONS(this->refusal(instance, [&](const auto&) { Kokkos::resize(stock, 2 * points); }),
                  "tether::Instance::capture");
  EXPECT_EQ(u.size() + stock.size(), 2U * points);
  EXPECT_EQ(this->value_of(u), 5);
  EXPECT_EQ(this->value_of(stock), 6);
}

TYPED_TEST(ReplayViews, TheFunctionMayDestroyAStockViewThatNoWorkUses) {
  const auto instance = Instance<TypeParam>::create();
  const Longs<TypeParam> total("total", points);
  StockLongs<TypeParam> unrelated("unrelated", points);
  const auto graph = instance.capture([&](const auto& exec) {
    this->add(exec, total, 1);
    unrelated = {};
  });
  graph.launch();
  EXPECT_EQ(this->value_of(total), 1);
}

TYPED_TEST(ReplayViews, ATemporaryNeedsTethersSpaceAndTheCapturedSpace) {
  const auto instance = Instance<TypeParam>::create();
  EXPECT_MENTIONS(this->refusal(instance,
                                [](const auto& exec) {
                                  const StockLongs<TypeParam> stock(uninitialised(exec, "stock"),
                                                                    points);
                                }),
                  "allocates \"stock\" in one of Kokkos's own memory spaces");
  // Earlier releases may not say that a kernel initialises a View.
  const char* remedy =
      KOKKOS_VERSION >= 40700 ? "Pass the captured space to view_alloc" : "the captured space";
  EXPECT_MENTIONS(
      this->refusal(instance, [](const auto&) { const Longs<TypeParam> once("once", 1); }), remedy);
  EXPECT_MENTIONS(
      this->refusal(instance, [](const auto&) { const PinnedLongs<TypeParam> once("once", 1); }),
      remedy);
  release_unused();
  EXPECT_EQ(stats().bytes_in_use, 0U);
}

TYPED_TEST(ReplayViews, ACachedResourceMayNotReadWhatRecordedWorkUses) {
  const auto instance = Instance<TypeParam>::create();
  const Longs<TypeParam> input("input", points);
  const auto table = [&] {
    return *instance.template cached<Longs<TypeParam>>(0, [&] {
      Longs<TypeParam> made(Kokkos::view_alloc(instance.space(), "table"), points);
      this->add(instance.space(), made, input);
      return made;
    });
  };
  const auto step = [&](const auto& exec) {
    this->set(exec, input, 5);
    table();
  };
  EXPECT_MENTIONS(this->refusal(instance, step), "is made from the View \"input\"");
  step(instance.space());  // the wrong table was not cached
  EXPECT_EQ(this->value_of(table()), 5);
  EXPECT_EQ(this->refusal(instance, step), "no error");
}

TYPED_TEST(ReplayViews, ACachedResourceMayNotCopyWhatRecordedWorkUses) {
  if (KOKKOS_VERSION < 40000) GTEST_SKIP() << "Kokkos 3 fences in such a copy";
  const auto instance = Instance<TypeParam>::create();
  const Longs<TypeParam> input("input", points);
  const auto step = [&](const auto& exec) {
    this->set(exec, input, 5);
    instance.template cached<Longs<TypeParam>>(0, [&] {
      Longs<TypeParam> made(Kokkos::view_alloc(exec, "table"), points);
      Kokkos::deep_copy(exec, made, input);
      return made;
    });
  };
  EXPECT_MENTIONS(this->refusal(instance, step), "is made from the View \"input\"");
}

TYPED_TEST(ReplayViews, ACopyNeedsMemoryThatTheGraphCanKeep) {
  if (KOKKOS_VERSION < 40000) GTEST_SKIP() << "Kokkos 3 fences in such a copy";
  using Unmanaged = Kokkos::View<long*, Kokkos::HostSpace>;
  const auto instance = Instance<TypeParam>::create();
  const Longs<TypeParam> x("x", points);
  std::vector<long> heap(points, 4);
  EXPECT_MENTIONS(this->refusal(instance,
                                [&](const auto& exec) {
                                  Kokkos::deep_copy(exec, x, Unmanaged(heap.data(), points));
                                }),
                  "a copy of \"x\" uses ordinary host memory");
  EXPECT_MENTIONS(this->refusal(instance,
                                [&](const auto& exec) {
                                  Kokkos::parallel_reduce(
                                      "total", RangeOf<TypeParam>(exec, 0, points),
                                      SumOf<TypeParam>{x},
                                      Kokkos::View<long, Kokkos::HostSpace>(heap.data()));
                                }),
                  "the result of the kernel \"total\"");

  const PinnedLongs<TypeParam> pinned("pinned", points);
  const auto graph =
      instance.capture([&](const auto& exec) { Kokkos::deep_copy(exec, x, pinned); });
  std::fill_n(pinned.data(), points, 7);
  graph.launch();
  EXPECT_EQ(this->value_of(x), 7);
}

TYPED_TEST(ReplayViews, TemporariesShareMemoryAcrossJoinsButNotWhileAnotherInstanceReads) {
  const auto parts = partition<TypeParam>(2);
  const Longs<TypeParam> total("total", points);
  std::vector<const long*> addresses;
  const auto graph = parts[0].capture([&](const auto& exec) {
    for (int step = 0; step < 10; ++step) {
      for (const long value : {1, 10}) {
        const OrderedLongs<TypeParam> halo(uninitialised(exec, "halo"), points);
        addresses.push_back(halo.data());
        this->set(exec, halo, value);
        parts[1].wait_for(parts[0].record());
        this->add(parts[1].space(), total, halo);
      }
      EXPECT_NE(addresses.back(), addresses.end()[-2]);
      join({parts[0], parts[1]});
    }
  });
  EXPECT_EQ(std::set(addresses.begin(), addresses.end()).size(), 2U);
  graph.launch();
  EXPECT_EQ(this->value_of(total), 110);
}

TYPED_TEST(ReplayViews, AWorkspaceThatAnotherInstanceUsesIsNotReusedAtOnce) {
  if (is_host<TypeParam>) GTEST_SKIP() << "a capture never reuses memory that the host can write";
  const auto parts = partition<TypeParam>(3);
  const Longs<TypeParam> x("x", points);
  parts[0].capture([&](const auto& exec) {
    join({parts[0], parts[1]});  // the third stays outside
    this->set(exec, x, 1);
    for (std::size_t user = 0; user < parts.size(); ++user) {
      auto workspace = parts[0].workspace(KiB);
      const void* const address = workspace.data();
      workspace.used_on(parts[user]);
      workspace = {};
      EXPECT_EQ(parts[0].workspace(KiB).data() == address, user == 0) << user;
    }
  });
}

TYPED_TEST(ReplayViews, ATemporaryMayBeKeptAliveButNotAlsoKeptByTheProgram) {
  const auto instance = Instance<TypeParam>::create();
  const Longs<TypeParam> total("total", points);
  Longs<TypeParam> member;
  const auto step = [&](const auto& exec) {
    member = Longs<TypeParam>(Kokkos::view_alloc(exec, "member"), points);
    this->set(exec, member, 2);
    this->add(exec, total, member);
    instance.keep_alive(std::pair(0, member));
  };
  EXPECT_MENTIONS(this->refusal(instance, step), "keeps the View \"member\"");
  member = {};
  const auto graph = instance.capture([&](const auto& exec) {
    step(exec);
    member = {};
  });
  graph.launch();
  EXPECT_EQ(this->value_of(total), 2);
}

TYPED_TEST(ReplayViews, ALoopOfCapturesWaitsAtThePoolsBound) {
  if (launches_wait<TypeParam>) GTEST_SKIP() << "Kokkos fences after each launch";
  const auto pool = Pool<TypeParam>::create({.max_pending_bytes = MiB});
  const auto instance = Instance<TypeParam>::create({}, pool);
  const auto step = [&](const auto& exec) {
    this->set(exec, instance.workspace(4 * MiB).template view<long>(points), 1);
  };
  step(instance.space());
  release_unused();
  Gate gate(this->api, instance.native());
  const std::jthread opener([&, event = instance.record()] {
    stays_pending(event);
    gate.open();
  });
  for (int round = 0; round < 20; ++round) instance.capture(step).launch();
  EXPECT_LE(pool.stats().peak_bytes_reserved, 9 * MiB);
}

TYPED_TEST(ReplayViews, ADroppedGraphsStockViewDoesNotMakeAnIdleInstanceWait) {
  const auto parts = partition<TypeParam>(2);
  {
    const StockLongs<TypeParam> stock("stock", points);
    const auto graph = parts[0].capture([=, this](const auto& exec) { this->add(exec, stock, 1); });
    graph.launch();
    Kokkos::fence();
  }
  const Gate gate(this->api, parts[1].native());
  parts[0].fence();
  EXPECT_FALSE(parts[1].record().done());
}

}  // namespace
}  // namespace tether::test
