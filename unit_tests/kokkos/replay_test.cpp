// SPDX-License-Identifier: Apache-2.0
// Kokkos's kernels in captures, and reductions that do not wait.

#include "../support/fixture.hpp"
#include "../support/kernels.hpp"

namespace tether::test {

template <class B>
using Longs = Kokkos::View<long*, MemorySpace<B>>;

/// Adds 0 + 1 + ... + (n - 1) to total(0), with all three patterns, team scratch and a copy.
template <class B, class Exec>
void add_triangle(const Exec& exec, const Longs<B>& total, int n) {
  using Range = Kokkos::RangePolicy<Exec>;
  using Team = Kokkos::TeamPolicy<Exec>;
  const Kokkos::View<long*, OrderedSpace<B>> counts(uninitialised(exec, "counts"), n);
  const Longs<B> copy(uninitialised(exec, "copy"), n);
  const Kokkos::View<long, MemorySpace<B>> part(
      Kokkos::view_alloc(Kokkos::WithoutInitializing, "part"));
  Kokkos::parallel_scan(
      Range(exec, 0, n), KOKKOS_LAMBDA(int i, long& before, bool last) {
        if (last) counts(i) = before;
        ++before;
      });
  const Longs<B> zeros(Kokkos::view_alloc(exec, "zeros"), 1);
  Kokkos::deep_copy(exec, copy, counts);
  Kokkos::parallel_reduce(
      Range(exec, 0, n), KOKKOS_LAMBDA(int i, long& sum) { sum += copy(i); }, part);
  Kokkos::parallel_for(
      Team(exec, 1, 1).set_scratch_size(1, Kokkos::PerTeam(8 * n)),
      KOKKOS_LAMBDA(const typename Team::member_type& team) {
        auto* scratch = static_cast<long*>(team.team_scratch(1).get_shmem(sizeof(long)));
        *scratch = part() + zeros(0)++;
        total(0) += *scratch;
      });
}

template <class View, int Bytes>
struct Add {
  KOKKOS_FUNCTION void operator()(int /*i*/) const { total(0) += by + padding[0]; }

  View total;
  long by;
  Kokkos::Array<char, Bytes> padding;
};

struct Index {
  KOKKOS_FUNCTION void operator()(int i, long& sum) const { sum += i; }
};
struct Largest {
  KOKKOS_FUNCTION void operator()(int i, int& most) const { most = i > most ? i : most; }
};

namespace {

template <class B>
class Replay : public BackendTest<B> {
  void SetUp() override {
    if (launches_wait<B>) GTEST_SKIP() << "kernels cannot be captured in this build";
    BackendTest<B>::SetUp();
  }
};
TYPED_TEST_SUITE(Replay, SpaceBackends);

TYPED_TEST(Replay, NeedsNoWarmUpAndSurvivesScratchThatGrows) {
  const auto instance = Instance<TypeParam>::create();
  const Longs<TypeParam> total("total", 1);
  const auto graph = instance.capture([=](const auto& exec) {
    for (const int n : {100, 100000}) add_triangle<TypeParam>(exec, total, n);
  });
  EXPECT_EQ(sum(instance.space(), total), 0);
  add_triangle<TypeParam>(instance.space(), total, 1000000);
  release_unused();
  graph.launch();
  graph.launch();
  EXPECT_EQ(sum(instance.space(), total),
            sum_below(1000000) + (2 * (sum_below(100) + sum_below(100000))));
}

TYPED_TEST(Replay, OfLargeFunctorsIsRightOrRefused) {
  const auto instance = Instance<TypeParam>::create();
  const auto check = [&]<int Bytes>(std::integral_constant<int, Bytes>) {
    const Longs<TypeParam> total("total", 1);
    const auto two = [=](const auto& exec) {
      const Kokkos::RangePolicy<typename TypeParam::execution_space> one(exec, 0, 1);
      for (const long by : {1, 10})
        Kokkos::parallel_for(one, Add<Longs<TypeParam>, Bytes>{total, by, {}});
    };
    const std::string error = error_of([&] { instance.capture(two).launch(); });
    if (error != "no error") {
      EXPECT_MENTIONS(error, "stages it through host memory");
      two(instance.space());
    }
    EXPECT_EQ(sum(instance.space(), total), 11) << Bytes;
  };
  check(std::integral_constant<int, 100>());
  check(std::integral_constant<int, 8000>());
  check(std::integral_constant<int, 40000>());
}

TYPED_TEST(Replay, RefusesEveryKindOfFenceAndRunsNothing) {
  const auto instance = Instance<TypeParam>::create();
  const Longs<TypeParam> total("total", 1);
  const auto attempt = [&](const std::function<void()>& wait) {
    return error_of([&] {
      instance.capture([&](const auto& exec) {
        add_triangle<TypeParam>(exec, total, 10);
        wait();
        add_triangle<TypeParam>(exec, total, 10);
      });
    });
  };
  const auto exec = instance.space();
  EXPECT_MENTIONS(attempt([&] { exec.fence(); }), "Move fences after the launch");
  EXPECT_MENTIONS(attempt([&] { Kokkos::fence(); }), "Kokkos::fence");
  EXPECT_MENTIONS(attempt([&] { sum(exec, total); }), "not into a scalar");
  EXPECT_MENTIONS(attempt([&] { Kokkos::deep_copy(total, 0); }), "Move fences");
  EXPECT_MENTIONS(attempt([] { const Longs<TypeParam> zeroed_once("zeroed once", 1); }),
                  "view_alloc");
  if (KOKKOS_VERSION >= 40000) {  // there, freeing it fences from inside a destructor
    EXPECT_MENTIONS(attempt([] { const Kokkos::View<int*, Kokkos::HostSpace> stock("stock", 1); }),
                    "Tether's memory spaces");
  }
  const auto copy_to_local = [&] {
    long local = 0;
    Kokkos::deep_copy(exec, Kokkos::View<long*, Kokkos::HostSpace>(&local, 1), total);
  };
  // Under AddressSanitizer, local variables may not be on the stack.
  if (KOKKOS_VERSION >= 40000 && !under_asan) {
    EXPECT_MENTIONS(attempt(copy_to_local), "local variable");
  }
  EXPECT_EQ(sum(exec, total), 0);
}

TYPED_TEST(Replay, RefusesWorkOnASpaceOutsideTheCapture) {
  const auto instance = Instance<TypeParam>::create();
  const Longs<TypeParam> to("to", 100);
  const Longs<TypeParam> from("from", 100);
  const auto expect_refusal = [&](const std::function<void()>& work) {
    EXPECT_ERROR(instance.capture([&](const auto&) { work(); }), "a space outside the capture");
  };
  using Exec = typename TypeParam::execution_space;
  for (const Exec& other : {Exec(), Instance<TypeParam>::create().space()}) {
    expect_refusal([&] { set_to_index(other, to); });
    if (KOKKOS_VERSION < 40000) continue;  // there a copy also fences
    expect_refusal([&] { Kokkos::deep_copy(other, to, from); });
    expect_refusal([&] { Kokkos::deep_copy(other, to, 0); });
  }
  Kokkos::fence();
  instance.capture([&](const auto& exec) { set_to_index(exec, from); }).launch();
  EXPECT_EQ(sum(instance.space(), from), sum_below(100));
}

TETHER_SUITE(Futures, SpaceBackends);

TYPED_TEST(Futures, WaitForTheirOwnWorkAlone) {
  if (launches_wait<TypeParam>) GTEST_SKIP() << "Kokkos fences after each launch";
  const auto instance = Instance<TypeParam>::create();
  const Kokkos::RangePolicy<typename TypeParam::execution_space> range(instance.space(), 0, 1000);
  const Future<long, TypeParam> total = reduce_async<long>("total", range, Index());
  const auto largest = reduce_async<int, Kokkos::Max>("largest", range, Largest());
  Gate gate(this->api, instance.native());
  EXPECT_EQ(total.get(), sum_below(1000));
  EXPECT_EQ(largest.get(), 999);
  EXPECT_TRUE(total.ready() && total.event().done());
  EXPECT_ERROR((Future<long, TypeParam>().get()), "empty");
  if (KOKKOS_VERSION < 40000) return;  // there a reduction waits for its queue
  const auto later = reduce_async<long>("later", range, Index());
  reduce_async<long>("dropped", range, Index());
  EXPECT_FALSE(later.ready());
  gate.open();
  EXPECT_EQ(later.get(), sum_below(1000));
}

}  // namespace
}  // namespace tether::test
