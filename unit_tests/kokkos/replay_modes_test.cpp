// SPDX-License-Identifier: Apache-2.0
// Graphs that call their function at each launch, and Kokkos's default instance.
#include "../support/steps.hpp"
#include "base/settings.hpp"

namespace tether::test {

struct Increment {
  KOKKOS_FUNCTION void operator()(int i) const { values(i) += 1; }
  Kokkos::View<long*> values;
};

namespace {

using B = DefaultBackend;

std::string missing_device() { return native_api<B>().missing(); }

TEST(DefaultInstance, IsCapturedWithoutRetypingAPolicy) {
  if (!missing_device().empty()) GTEST_SKIP() << missing_device();
  const Sandbox sandbox;
  const auto instance = Instance<>::of(Kokkos::DefaultExecutionSpace());
  const Increment increment{Kokkos::View<long*>("x", points)};
  int calls = 0;
  const std::vector graphs{
      instance.capture([&] {
        ++calls;
        Kokkos::parallel_for(points, increment);
      }),
      instance.capture([&](const auto& exec) {
        Kokkos::parallel_for(Kokkos::RangePolicy<>(exec, 0, points), increment);
      }),
      instance.capture([&](const Kokkos::DefaultExecutionSpace& exec) {
        Kokkos::parallel_for(Kokkos::RangePolicy<>(exec, 0, points), increment);
      })};
  EXPECT_EQ(sum(Kokkos::DefaultExecutionSpace(), increment.values), 0);
  for (int round = 0; round < 2; ++round) {
    for (const auto& graph : graphs) graph.launch();
  }
  EXPECT_EQ(sum(Kokkos::DefaultExecutionSpace(), increment.values), 6 * points);
  // The work of Kokkos's own host spaces cannot be recorded, so there each launch calls.
  EXPECT_EQ(calls, is_host<B> ? 2 : 1);
}

TEST(DefaultInstance, AQueuesSpaceDoesNotPassForKokkossOwn) {
  const Sandbox sandbox;
  const HostExecutionSpace queued = Instance<Host>::create().space();
  EXPECT_ERROR(Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(queued, 0, 1),
               "does not stand for");
}

TEST(Replayer, CapturesOnlyForNewViewsOtherCodeOrAReset) {
  if (!missing_device().empty()) GTEST_SKIP() << missing_device();
  const Sandbox sandbox;
  const auto instance = Instance<>::create();
  const auto exec = instance.space();
  Increment increment{Kokkos::View<long*>("x", points)};
  int captures = 0;
  const auto step = [&] {
    ++captures;
    Kokkos::parallel_for(Kokkos::RangePolicy<DefaultExecutionSpace>(exec, 0, points), increment);
  };
  Replayer<> first(instance);
  first(step);
  Replayer<> replay = std::move(first);
  replay(step);
  instance.fence();
  EXPECT_EQ(captures, 1);
  EXPECT_EQ(sum(Kokkos::DefaultExecutionSpace(), increment.values), 2 * points);

  increment.values = Kokkos::View<long*>("y", points);
  replay(step);
  replay.reset();
  replay(step);
  replay([&] {
    step();
    step();
  });
  instance.fence();
  EXPECT_EQ(captures, 5);
  EXPECT_EQ(sum(Kokkos::DefaultExecutionSpace(), increment.values), 4 * points);
}

TEST(Replayer, KeepsTheRecordedStepForItsHostCode) {
  if (!missing_device().empty()) GTEST_SKIP() << missing_device();
  const Sandbox sandbox;
  EXPECT_ERROR(Replayer<>(Instance<>()), "empty");
  const auto instance = Instance<>::create();
  Replayer<> replay(instance);
  std::vector<int> seen;
  for (const int value : {3, 4}) {
    replay([&, owned = std::make_unique<int>(value)] {
      instance.then_host([&] { seen.push_back(*owned); });
    });
  }
  EXPECT_EQ(seen, (std::vector{3, 3}));
}

TEST(Replayer, RunsTheLatestStepWhereEachLaunchCallsIt) {
  if (!missing_device().empty()) GTEST_SKIP() << missing_device();
  const Sandbox sandbox(detail::Settings{.replay = detail::ReplayMode::off});
  Replayer<> replay;
  std::vector<int> seen;
  for (const int value : {3, 4, 5}) replay([value, &seen] { seen.push_back(value); });
  EXPECT_EQ(seen, (std::vector{3, 4, 5}));
}

TEST(ReplayOff, EachLaunchCallsTheFunctionAndWaitsForItsForks) {
  if (!missing_device().empty()) GTEST_SKIP() << missing_device();
  const Sandbox sandbox(detail::Settings{.replay = detail::ReplayMode::off});
  const auto parts = partition<B>(2);
  int calls = 0;
  const auto graph = parts[0].capture([&] {
    parts[1].wait_for(parts[0].record());
    ++calls;
  });
  EXPECT_EQ(calls, 0);
  Gate gate(native_api<B>(), parts[1].native());
  graph.launch();
  graph.launch();
  EXPECT_EQ(calls, 2);
  EXPECT_TRUE(stays_pending(parts[0].record()));
  EXPECT_FALSE(graph.stale());
}

}  // namespace
}  // namespace tether::test
