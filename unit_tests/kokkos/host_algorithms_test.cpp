// SPDX-License-Identifier: Apache-2.0
// The parts of Kokkos that choose their way by the execution space.

#include <Kokkos_Graph.hpp>
#include <Kokkos_Random.hpp>
#include <Kokkos_ScatterView.hpp>
#include <Kokkos_Sort.hpp>
#include <set>

#include "../support/fixture.hpp"
#include "../support/kokkos_graph.hpp"

namespace tether::test {
namespace {

using HostAlgorithms = BackendTest<Host>;
using HostLongs = Kokkos::View<std::int64_t*, MemorySpace<Host>>;
using Range = Kokkos::RangePolicy<HostExecutionSpace>;

void scatter_ones(const HostExecutionSpace& exec, HostLongs& bins) {
  auto scatter = Kokkos::Experimental::create_scatter_view(bins);
  Kokkos::parallel_for(Range(exec, 0, 10), [=](int i) { scatter.access()(i % 2) += 1; });
  exec.fence();
  Kokkos::Experimental::contribute(bins, scatter);
}

TEST_F(HostAlgorithms, ScatterViewSums) {
  HostLongs bins("bins", 2);
  scatter_ones(Instance<Host>::create().space(), bins);
  EXPECT_EQ(bins(1), 5);
}

template <class Contribution>
std::int64_t scatter_with_duplicates() {
  namespace kx = Kokkos::Experimental;
  HostLongs bins("bins", 2);
  auto first = kx::create_scatter_view<kx::ScatterSum, kx::ScatterDuplicated, Contribution>(bins);
  auto second = kx::create_scatter_view<kx::ScatterSum, kx::ScatterDuplicated, Contribution>(bins);
  for (const auto& instance : partition<Host>(4)) {
    Kokkos::parallel_for(Range(instance.space(), 0, 1000), [=](int i) {
      const auto held = first.access();
      second.access()(i % 2) += 1;
      held(i % 2) += 1;
    });
  }
  Kokkos::fence();
  kx::contribute(bins, first);
  kx::contribute(bins, second);
  return bins(1);
}

TEST_F(HostAlgorithms, DuplicatedScatterViewsSumOverInstances) {
  EXPECT_EQ(scatter_with_duplicates<Kokkos::Experimental::ScatterNonAtomic>(), 4000);
  EXPECT_EQ(scatter_with_duplicates<Kokkos::Experimental::ScatterAtomic>(), 4000);
}

TEST_F(HostAlgorithms, NoTwoInstancesHoldOneToken) {
  const Kokkos::Experimental::UniqueToken<HostExecutionSpace> tokens(2);
  std::array<int, 2> uses{};
  for (const auto& instance : partition<Host>(4)) {
    Kokkos::parallel_for(Range(instance.space(), 0, 200), [tokens, &uses](int) {
      const int token = tokens.acquire();
      const int before = uses.at(token);
      std::this_thread::yield();
      uses.at(token) = before + 1;
      tokens.release(token);
    });
  }
  Kokkos::fence();
  EXPECT_EQ(uses[0] + uses[1], 800);
}

TEST_F(HostAlgorithms, AWorkGraphRunsInItsOrder) {
  using Policy = Kokkos::WorkGraphPolicy<std::int32_t, HostExecutionSpace>;
  Policy::graph_type chain;  // each item comes before the one below it
  chain.row_map = decltype(chain.row_map)("rows", 5);
  chain.entries = decltype(chain.entries)("entries", 3);
  for (int i = 0; i < 3; ++i) chain.row_map(i + 2) = i + 1, chain.entries(i) = i;
  std::vector<int> order;
  Kokkos::parallel_for(Policy(chain), [&](std::int32_t item) { order.push_back(item); });
  EXPECT_EQ(order, (std::vector{3, 2, 1, 0}));
}

template <class Node, class Functor>
auto then_on(const Node& before, const HostExecutionSpace& exec, const Functor& functor) {
#if __has_include(<impl/Kokkos_GraphNodeCtorProps.hpp>)
  namespace kx = Kokkos::Experimental;
  return before.then_parallel_for(kx::node_props(kx::get_device_handle(exec)), Range(0, 1),
                                  functor);
#else
  return before.then_parallel_for(Range(exec, 0, 1), functor);
#endif
}

template <class Graph>
void submit_on(const Graph& graph, [[maybe_unused]] const HostExecutionSpace& its_own) {
#if KOKKOS_VERSION >= 40500
  graph.submit(its_own);
#else
  graph.submit();
#endif
}

TEST_F(HostAlgorithms, AGraphRunsAtEachSubmitAndHoldsItsViews) {
  const auto exec = Instance<Host>::create().space();
  const Kokkos::View<std::int64_t, MemorySpace<Host>> total("total");
  auto graph = make_graph(exec, [&](const auto& root) {
    const HostLongs counts("counts", 4);
    root.then_parallel_for(Range(0, 4), [=](int i) { ++counts(i); })
        .then_parallel_reduce(
            Range(0, 4), [=](int i, std::int64_t& sum) { sum += counts(i); }, total);
  });
  for (int round = 0; round < 3; ++round) {
    graph.submit();
    release_unused();
  }
  EXPECT_EQ(total(), 12);
}

TEST_F(HostAlgorithms, AGraphKeepsItsOrderAcrossInstances) {
  const auto own = Instance<Host>::create().space();
  const auto other = Instance<Host>::create().space();
  const HostLongs digits("digits", 1);
  // The earlier a digit, the longer it takes, so whatever may overtake it does.
  const auto append = [=](int digit) {
    return [=](int) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5 * (5 - digit)));
      digits(0) = (10 * digits(0)) + digit;
    };
  };
  auto graph = make_graph(own, [&](const auto& root) {
    const auto first = then_on(root, other, append(2));
    const auto second = then_on(first, HostExecutionSpace(), append(3));
    then_on(second, other, append(4));
  });
  Kokkos::parallel_for(Range(own, 0, 1), append(1));
  submit_on(graph, own);
  Kokkos::parallel_for(Range(own, 0, 1), append(5));
  own.fence();
  EXPECT_EQ(digits(0), 12345);
}

TEST_F(HostAlgorithms, AGraphsReductionSeesEarlierWork) {
  const auto own = Instance<Host>::create().space();
  const Kokkos::View<std::int64_t, MemorySpace<Host>> input("input");
  const Kokkos::View<std::int64_t, MemorySpace<Host>> total("total");
  auto graph = make_graph(own, [&](const auto& root) {
    root.then_parallel_reduce(Range(0, 2), [=](int, std::int64_t& sum) { sum += input(); }, total);
  });
  Kokkos::parallel_for(Range(own, 0, 1), [=](int) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    input() = 21;
  });
  submit_on(graph, own);
  own.fence();
  EXPECT_EQ(total(), 42);
}

TEST_F(HostAlgorithms, ARandomPoolServesInstancesInTurn) {
  const Kokkos::Random_XorShift64_Pool<HostExecutionSpace> pool(1);
  const HostLongs drawn("drawn", 200);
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
  const HostLongs keys("keys", 4);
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
