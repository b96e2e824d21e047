// SPDX-License-Identifier: Apache-2.0
// A library that takes any Kokkos execution space, as in the manual.

#include "../support/fixture.hpp"
#include "../support/kernels.hpp"

namespace tether::test {

template <class Exec>
struct Plan {
  Kokkos::View<int*, typename Exec::memory_space> table;
};

/// Returns the sum of a hidden table, and counts the plans that it makes.
template <class Exec>
long routine(const Exec& exec, int n, int& made) {
  const auto instance = Instance<>::of(exec);
  const auto plan = instance.template cached<Plan<Exec>>(n, [&] {
    const auto table = instance.workspace(n * sizeof(int)).template view<int>(n);
    set_to_index(exec, table);
    return ++made, Plan<Exec>{table};
  });
  return sum(exec, plan->table);
}

namespace {

template <class Exec>
class Library : public BackendTest<typename detail::BackendOf<Exec>::type> {};
using TestedSpaces =
    testing::Types<DefaultExecutionSpace, HostExecutionSpace, detail::kokkos::KernelSpace
#if defined(KOKKOS_ENABLE_SERIAL) && defined(KOKKOS_ENABLE_OPENMP)
                   ,
                   Kokkos::Serial
#endif
                   >;
TYPED_TEST_SUITE(Library, TestedSpaces);

TYPED_TEST(Library, KeepsItsPlansOnEverySpace) {
  int made = 0;
  for (int call = 0; call < 3; ++call) EXPECT_EQ(routine(TypeParam(), 100, made), sum_below(100));
  EXPECT_EQ(made, 1);
#if KOKKOS_VERSION >= 40000
  const auto parts = Kokkos::Experimental::partition_space(TypeParam(), 1, 1);
  for (const auto& part : parts) EXPECT_EQ(routine(part, 100, made), sum_below(100));
  // Unless it may nest parallel regions, Kokkos::OpenMP returns its default instance twice.
  EXPECT_EQ(made, parts[0] == parts[1] ? 1 : 3) << "threads on two instances must not share a plan";
#endif
}

using KokkosHostSpaces = BackendTest<Host>;

TEST_F(KokkosHostSpaces, RunOnTheCallerWithTheirOwnThreads) {
  const auto check = [](const auto& space, int threads) {
    const HostExecutionSpace exec = Instance<Host>::of(space).space();
    std::thread::id ran;
    Kokkos::parallel_for(Kokkos::RangePolicy<HostExecutionSpace>(exec, 0, 1),
                         [&](int) { ran = std::this_thread::get_id(); });
    EXPECT_EQ(ran, std::this_thread::get_id());
    EXPECT_EQ(exec.concurrency(), threads);  // NOLINT(readability-static-accessed-through-instance)
  };
  check(detail::kokkos::make_kernel_space(2), detail::kokkos::has_host_threads ? 2 : 1);
#ifdef KOKKOS_ENABLE_SERIAL
  check(Kokkos::Serial(), 1);
#endif
}

TEST_F(KokkosHostSpaces, ShareTheirThreadsAmongAPartition) {
  const auto threads = [](const Instance<Host>& part) {
    return detail::thread_count(part.native());
  };
  const int all = detail::thread_count(nullptr);
  EXPECT_EQ(threads(partition<Host>(1)[0]), all);
  const auto halves = partition<Host>(2);
  EXPECT_EQ(threads(halves[0]) + threads(halves[1]), std::max(all, 2));
  EXPECT_EQ(threads(partition<Host>(1, {.threads = 1})[0]), 1);
}

TETHER_SUITE(Plans, SpaceBackends);

/// Like a kokkos-fft plan, it keeps its space and fences that as it is destroyed.
template <class Exec>
struct FencingPlan {
  ~FencingPlan() { exec.fence(), ++destroyed; }
  Exec exec;
  int& destroyed;
};

TYPED_TEST(Plans, MayKeepASpaceOnAnyStream) {
  using Held = FencingPlan<typename TypeParam::execution_space>;
  int destroyed = 0;
  const auto use = [&](const Instance<TypeParam>& instance) {
    const auto plan =
        instance.template cached<Held>(0, [&] { return Held{instance.space(), destroyed}; });
    EXPECT_EQ(Instance<TypeParam>::of(plan->exec).native(), instance.native());
  };
  use(Instance<TypeParam>::create());
  EXPECT_TRUE(collect_until([&] { return destroyed == 1 && stats().live_instances == 0; }));
  const auto native = this->new_stream();
  use(this->wrap(native));
  this->api.destroy_stream(native);
  collect();
  release_unused();
  EXPECT_EQ(destroyed, 2);
}

}  // namespace
}  // namespace tether::test
