// SPDX-License-Identifier: Apache-2.0
#include "../support/fixture.hpp"
#include "../support/kernels.hpp"

namespace tether::test {
namespace {

TETHER_SUITE(Spaces, SpaceBackends);

template <class B>
using Ints = Kokkos::View<int*, MemorySpace<B>>;

template <class Exec, class View>
int running_sum(const Exec& exec, const View& view) {
  int total = 0;
  Kokkos::parallel_scan(
      Kokkos::RangePolicy<Exec>(exec, 0, view.extent(0)),
      KOKKOS_LAMBDA(int i, int& partial, bool last) {
        partial += 1;
        if (last) view(i) = partial;
      },
      total);
  return total;
}

template <class Exec>
long count_tiles(const Exec& exec) {
  long total = 0;
  Kokkos::parallel_reduce(
      Kokkos::MDRangePolicy<Exec, Kokkos::Rank<2>>(exec, {1, 0}, {11, 7}),
      KOKKOS_LAMBDA(int i, int j, long& part) { part += long{i} * j; }, total);
  return total;
}

template <class Exec, class View>
void sum_rows_in_scratch(const Exec& exec, const View& rows) {
  using Policy = Kokkos::TeamPolicy<Exec>;
  using Scratch = Kokkos::View<int*, typename Exec::scratch_memory_space, Kokkos::MemoryUnmanaged>;
  Kokkos::parallel_for(
      Policy(exec, rows.extent_int(0), Kokkos::AUTO)
          .set_scratch_size(1, Kokkos::PerTeam(Scratch::shmem_size(10))),
      KOKKOS_LAMBDA(const typename Policy::member_type& team) {
        const Scratch scratch(team.team_scratch(1), 10);
        Kokkos::parallel_for(Kokkos::TeamThreadRange(team, 10), [&](int i) { scratch(i) = i; });
        team.team_barrier();
        int total = 0;
        Kokkos::parallel_reduce(
            Kokkos::TeamThreadRange(team, 10), [&](int i, int& part) { part += scratch(i); },
            total);
        Kokkos::single(Kokkos::PerTeam(team), [&] { rows(team.league_rank()) = total; });
      });
}

TYPED_TEST(Spaces, RunEveryPolicy) {
  const auto exec = Instance<TypeParam>::create().space();
  const Ints<TypeParam> data(Kokkos::view_alloc(exec, "data"), 1000);
  EXPECT_EQ(sum(exec, data), 0);
  set_to_index(exec, data);
  EXPECT_EQ(sum(exec, data), sum_below(1000));
  EXPECT_EQ(running_sum(exec, data), 1000);
  EXPECT_EQ(sum(exec, data), sum_below(1001));
  EXPECT_EQ(count_tiles(exec), 55 * 21);
  sum_rows_in_scratch(exec, data);
  EXPECT_EQ(sum(exec, data), 45 * 1000);
}

TYPED_TEST(Spaces, OfFindsTheInstanceBehindAnySpace) {
  using Exec = typename TypeParam::execution_space;
  const auto instance = Instance<TypeParam>::create();
  EXPECT_EQ(Instance<TypeParam>::of(instance.space()), instance);
  EXPECT_TRUE(instance.space() == instance.space());
  EXPECT_FALSE(instance.space() == Exec());
  EXPECT_TRUE(Instance<TypeParam>::of(Exec()).space() == Exec());
  int made = 0;
  for (int i = 0; i < 3; ++i) {
    Instance<TypeParam>::of(Exec()).template cached<int>(0, [&] { return ++made; });
    collect();
  }
  EXPECT_EQ(made, 1);
}

TYPED_TEST(Spaces, ACopyOfTheSpaceKeepsTheStream) {
  struct Solver {
    typename TypeParam::execution_space exec;
  };
  auto solver = std::make_unique<Solver>(
      Solver{Instance<TypeParam>{Stream<TypeParam>::adopt(this->new_stream(-1))}.space()});
  const auto copy = std::make_shared<Solver>(*solver);
  solver.reset();
  release_unused();
  EXPECT_EQ(stats().live_streams, 1U);
  const Ints<TypeParam> data(Kokkos::view_alloc(copy->exec, "data"), 100);
  set_to_index(copy->exec, data);
  EXPECT_EQ(sum(copy->exec, data), sum_below(100));
  *copy = {};
  release_unused();
  EXPECT_EQ(stats().live_streams, 0U);  // although the View lives
}

TYPED_TEST(Spaces, TheSpaceOutlivesABorrowedStream) {
  if (launches_wait<TypeParam>) GTEST_SKIP() << "Kokkos fences after each launch";
  const Ints<TypeParam> data("data", 100);
  const auto native = this->new_stream();
  auto exec = this->wrap(native).space();
  Gate gate(this->api, native);
  set_to_index(exec, data);
  this->api.destroy_stream(native);
  exec = {};
  collect();
  gate.open();
  release_unused();
  EXPECT_EQ(sum(Instance<TypeParam>::create().space(), data), sum_below(100));
}

TYPED_TEST(Spaces, CopiesFollowADetach) {
  const auto native = this->new_stream();
  const auto instance = this->wrap(native);
  const auto exec = instance.space();
  const Ints<TypeParam> data(Kokkos::view_alloc(exec, "data"), 100);
  set_to_index(exec, data);
  instance.detach();
  this->api.destroy_stream(native);
  EXPECT_EQ(sum(exec, data), sum_below(100));
}

TYPED_TEST(Spaces, AWorkspaceGivesCheckedViews) {
  const auto instance = Instance<TypeParam>::create();
  const auto workspace = instance.workspace(60 * sizeof(int));
  const auto line = workspace.template view<int>(60);
  set_to_index(instance.space(), line);
  EXPECT_EQ(sum(instance.space(), line), sum_below(60));
  EXPECT_EQ(workspace.template view<int>(3, 4, 5).extent(2), 5U);
  EXPECT_EQ(workspace.template view<double>().data(), workspace.data());
  EXPECT_ERROR(workspace.template view<int>(61), "240 bytes");
  EXPECT_ERROR(workspace.template view<int>(-1, -1), "negative");
  EXPECT_ERROR(workspace.template view<int>(1LL << 31, 1LL << 31), "240 bytes");
}

}  // namespace
}  // namespace tether::test
