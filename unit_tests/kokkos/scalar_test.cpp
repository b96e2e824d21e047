// SPDX-License-Identifier: Apache-2.0
// Scalar and Future::then, outside a capture. They need only Tether::core.
#include <algorithm>
#include <utility>
#include <vector>

#include "../support/steps.hpp"

namespace tether::test {

template <class B>
struct Scale {
  KOKKOS_FUNCTION void operator()(int i) const {
    const double twice = 2 * factor;
    values(i) = static_cast<long>((factor * i) + twice - factor - (factor > 0 ? factor : 0.0));
  }
  StockLongs<B> values;
  Scalar<double, B> factor;
};

struct LeastIndex {
  KOKKOS_FUNCTION void operator()(int i, int& least) const { least = i < least ? i : least; }
};

namespace {

TETHER_REPLAY_SUITE(Scalars);

TYPED_TEST(Scalars, AreWrittenInStreamOrderWithoutAWait) {
  if (launches_wait<TypeParam>) GTEST_SKIP() << "Kokkos fences after each launch";
  const auto instance = Instance<TypeParam>::create();
  const Longs<TypeParam> values("values", points);
  Scalar<double, TypeParam> factor(instance);
  const auto step = [&] {
    factor = 1.5;
    factor *= 2;
    Kokkos::parallel_for(RangeOf<TypeParam>(instance.space(), 0, points),
                         Scale<TypeParam>{values, factor});
    factor = 100;
  };
  step();  // CUDA may wait as it loads each kernel
  Gate gate(this->api, instance.native());
  step();
  EXPECT_FALSE(instance.record().done());
  gate.open();
  EXPECT_EQ(factor.get(), 100);
  EXPECT_EQ(this->value_of(values), 3 * sum_below(points) / points);
}

TYPED_TEST(Scalars, ComputeFormulasAsPlainNumbersDo) {
  using Real = Scalar<double, TypeParam>;
  const auto instance = Instance<TypeParam>::create();
  const Real a(instance, 9);
  const Real b(instance, -2);
  const Scalar<int, TypeParam> n(instance, 7);
  const Real mixed = (min(a, 4.0) * max(b, -a)) - (sqrt(a) / abs(b)) + pow(b, 2);
  EXPECT_EQ(mixed.get(), (4 * -2) - 1.5 + 4);
  EXPECT_EQ(Real(n / 2).get(), 3);
  EXPECT_NEAR(Real(log(exp(b)) + sin(b - b) + cos(a - a)).get(), -1, 1e-14);
  const double on_host = a / b;
  EXPECT_EQ(on_host, -4.5);
  EXPECT_TRUE(b < a);
  EXPECT_EQ(Real().get(), 0);
}

TYPED_TEST(Scalars, AReadOnTheHostWaitsForEachScalarOfAFormula) {
  if (launches_wait<TypeParam>) GTEST_SKIP() << "Kokkos fences after each launch";
  using Real = Scalar<double, TypeParam>;
  const auto instance = Instance<TypeParam>::create();
  const Real ready(6);
  Real late(instance, 1);
  const Real copy = late;  // NOLINT(performance-unnecessary-copy-initialization): it is under test
  for (const double value : {2, 3}) {
    with_late_work(instance, [&] {
      late = value;
      EXPECT_EQ(static_cast<double>(ready / copy), 6 / value);
    });
  }
}

TYPED_TEST(Scalars, TakeTheResultsOfReductions) {
  const auto instance = Instance<TypeParam>::create();
  const RangeOf<TypeParam> range(instance.space(), 3, points);
  const Longs<TypeParam> ones("ones", points);
  this->set(instance.space(), ones, 1);
  const Scalar<long, TypeParam> total(instance);
  const Scalar<int, TypeParam> least(instance);
  Kokkos::parallel_reduce(range, SumOf<TypeParam>{ones}, total.view());
  Kokkos::parallel_reduce(range, LeastIndex(), least.template reducer<Kokkos::Min>());
  EXPECT_EQ(std::pair(total.get(), least.get()), std::pair(points - 3L, 3));
}

TYPED_TEST(Scalars, ShareOnCopyWriteOnAssignmentAndWorkInContainers) {
  using Int = Scalar<int, TypeParam>;
  Int a(1);
  Int b(2);
  const Int copy = a;
  a = b;
  b = 3;
  EXPECT_EQ(copy.get(), 2);
  std::swap(a, b);
  EXPECT_EQ(std::pair(a.get(), b.get()), std::pair(3, 2));
  const Int old = std::exchange(a, b);
  EXPECT_EQ(std::pair(old.get(), a.get()), std::pair(3, 2));

  std::vector<Int> all;
  for (const int value : {5, 3, 9, 1}) all.emplace_back(value);
  all.erase(all.begin() + 2);
  all.insert(all.begin(), Int(4));
  std::sort(all.begin(), all.end());
  EXPECT_EQ(std::vector<int>(all.begin(), all.end()), (std::vector{1, 3, 4, 5}));

  const Int taken = std::move(a);
  EXPECT_ERROR(a.get(), "moved from");  // NOLINT(bugprone-use-after-move)
}

TYPED_TEST(Scalars, AFuturesThenWaitsAndCalls) {
  const auto instance = Instance<TypeParam>::create();
  int seen = 0;
  reduce_async<Kokkos::Min<int>>("least", RangeOf<TypeParam>(instance.space(), 4, 9), LeastIndex())
      .then([&](int least) { seen = least; });
  EXPECT_EQ(seen, 4);
}

}  // namespace
}  // namespace tether::test
