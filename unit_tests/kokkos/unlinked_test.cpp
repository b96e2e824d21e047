// SPDX-License-Identifier: Apache-2.0
// Where the linker's wraps do not apply, Tether stays safe or refuses by name.
#include "../support/steps.hpp"
#include "unlinked_library.hpp"

namespace tether::test {
namespace {

using B = DefaultBackend;

class Unlinked : public ReplayTest<B> {
 protected:
  static auto instance_of_a_kokkos_space() {
    if constexpr (is_host<B>) {
      return Instance<>::of(Kokkos::DefaultExecutionSpace());
    } else {
      return Instance<B>::create();
    }
  }
};

TEST_F(Unlinked, ItsFenceHandsOrderedMemoryOver) {
  const Instance<B> owner = instance_of_a_kokkos_space();
  const auto reader = Instance<B>::create();
  OrderedLongs<B> halo(uninitialised(owner.space(), "halo"), points);
  const long* const address = halo.data();
  unlinked::fence(owner.space());
  const Gate gate(api, reader.native());
  halo = {};
  EXPECT_NE(OrderedLongs<B>(uninitialised(owner.space(), "next"), points).data(), address);
}

TEST_F(Unlinked, AViewThatItDestroysIsStaleOrForgotten) {
  const auto instance = Instance<B>::create();
  Kokkos::View<long*> used("used", points);
  const auto graph = instance.capture([&](const auto& exec) { add(exec, used, 1); });
  unlinked::destroy(used);
  EXPECT_TRUE(graph.stale());

  // A capture searches the live Views for this address, and must not find the dead one.
  Kokkos::View<long*> unused("unused", points);
  const long* const address = unused.data();
  unlinked::destroy(unused);
  const auto later =
      instance.capture([&] { instance.then_host([address] { EXPECT_TRUE(address); }); });
  later.launch();
}

TEST_F(Unlinked, ItsGpuKernelIsRefusedByNameAndRunsNothing) {
  if (is_host<B>) GTEST_SKIP() << "such a library cannot launch on Tether's host space";
  const auto instance = Instance<B>::create();
  const Kokkos::View<long*> x("x", points);
  const auto step = [&](const auto& exec) { unlinked::increment(exec, x); };
  step(instance.space());
  EXPECT_MENTIONS(refusal(instance, step), "linked without Tether");
  step(instance.space());
  EXPECT_EQ(value_of(x), 2);
}

}  // namespace
}  // namespace tether::test
