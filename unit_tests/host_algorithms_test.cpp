// The parts of Kokkos that choose their way by the execution space.

#include <Kokkos_Random.hpp>
#include <Kokkos_ScatterView.hpp>
#include <Kokkos_Sort.hpp>
#include <set>

#include "support/fixture.hpp"

namespace tether::test {
namespace {

using HostAlgorithms = BackendTest<Host>;
using Longs = Kokkos::View<std::int64_t*, MemorySpace<Host>>;
using Range = Kokkos::RangePolicy<HostExecutionSpace>;

void scatter_ones(const HostExecutionSpace& exec, Longs& bins) {
  auto scatter = Kokkos::Experimental::create_scatter_view(bins);
  Kokkos::parallel_for(Range(exec, 0, 10), [=](int i) { scatter.access()(i % 2) += 1; });
  exec.fence();
  Kokkos::Experimental::contribute(bins, scatter);
}

TEST_F(HostAlgorithms, ScatterViewSums) {
  Longs bins("bins", 2);
  scatter_ones(Instance<Host>::create().space(), bins);
  EXPECT_EQ(bins(1), 5);
}

TEST_F(HostAlgorithms, ARandomPoolServesInstancesInTurn) {
  const Kokkos::Random_XorShift64_Pool<HostExecutionSpace> pool(1);
  const Longs drawn("drawn", 200);
  int begin = 0;
  for (const auto& instance : partition<Host>(2)) {
    Kokkos::parallel_for(Range(instance.space(), begin, begin + 100), [=](int i) {
      auto generator = pool.get_state();
      drawn(i) = generator.rand64();
      pool.free_state(generator);
    });
    instance.fence();
    begin += 100;
  }
  EXPECT_EQ(std::set(drawn.data(), drawn.data() + 200).size(), 200U);
}

#if KOKKOS_VERSION >= 40000
TEST_F(HostAlgorithms, SortIsExactAndTakesAComparator) {
  constexpr std::int64_t large = std::int64_t{1} << 60;
  const auto exec = Instance<Host>::create().space();
  const Longs keys("keys", 4);
  Kokkos::parallel_for(Range(exec, 0, 4), [=](int i) { keys(i) = large - i; });
  Kokkos::sort(exec, keys);
  exec.fence();
  EXPECT_TRUE(std::is_sorted(keys.data(), keys.data() + 4));
  Kokkos::sort(exec, keys, std::greater<>());
  exec.fence();
  EXPECT_EQ(keys(0), large);
}
#endif

}  // namespace
}  // namespace tether::test
