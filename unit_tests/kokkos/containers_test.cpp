// SPDX-License-Identifier: Apache-2.0
// Tether's memory spaces under the parts of Kokkos that take any space.

#include <Kokkos_DualView.hpp>
#include <Kokkos_DynamicView.hpp>
#include <Kokkos_Sort.hpp>

#include "../support/fixture.hpp"
#include "../support/kernels.hpp"

namespace tether::test {
namespace {

TETHER_SUITE(Containers, SpaceBackends);

template <class Space>
using IntsIn = Kokkos::View<int*, Space>;

TYPED_TEST(Containers, DeepCopyGoesInEveryDirection) {
  using B = TypeParam;
  const auto exec = Instance<B>::create().space();
  const auto chain = [&](const auto& copy) {
    const IntsIn<Kokkos::HostSpace> first("first", 10);
    const IntsIn<Kokkos::HostSpace> last("last", 10);
    const IntsIn<MemorySpace<B>> a("a", 10);
    const IntsIn<MemorySpace<B>> b("b", 10);
    const IntsIn<PinnedSpace<B>> pinned("pinned", 10);
    const IntsIn<MemorySpace<Host>> host("host", 10);
    const IntsIn<typename MemorySpace<B>::kokkos_space> stock("stock", 10);
    first(9) = 42;
    copy(a, first), copy(b, a), copy(pinned, b), copy(stock, pinned), copy(a, stock);
    copy(stock, a), copy(pinned, stock), copy(b, pinned), copy(host, b), copy(a, host);
    copy(last, a);
    exec.fence();
    return last(9);
  };
  EXPECT_EQ(chain([](const auto& to, const auto& from) { Kokkos::deep_copy(to, from); }), 42);
  EXPECT_EQ(chain([&](const auto& to, const auto& from) { Kokkos::deep_copy(exec, to, from); }),
            42);
}

TYPED_TEST(Containers, MirrorsSubviewsAndAssignmentWork) {
  const auto exec = Instance<TypeParam>::create().space();
  const Kokkos::View<int**, Kokkos::LayoutRight, MemorySpace<TypeParam>> grid("grid", 4, 3);
  const auto column = Kokkos::subview(grid, Kokkos::ALL, 1);
  Kokkos::deep_copy(exec, column, 5);
  Kokkos::deep_copy(exec, Kokkos::subview(grid, Kokkos::ALL, 2), column);
  const auto mirror = Kokkos::create_mirror_view(grid);
  Kokkos::deep_copy(mirror, grid);
  EXPECT_EQ(mirror(3, 0), 0);
  EXPECT_EQ(mirror(3, 2), 5);
  EXPECT_EQ(grid.label(), "grid");

  IntsIn<typename MemorySpace<TypeParam>::kokkos_space> stock =
      IntsIn<MemorySpace<TypeParam>>("ours", 10);
  const IntsIn<typename PinnedSpace<TypeParam>::kokkos_space> pinned =
      IntsIn<PinnedSpace<TypeParam>>("p", 1);
  release_unused();
  set_to_index(exec, stock);
  const IntsIn<MemorySpace<TypeParam>> back = stock;
  EXPECT_EQ(sum(exec, back), sum_below(10));
  EXPECT_EQ(pinned(0), 0);
}

TYPED_TEST(Containers, ResizeKeepsAndReallocClears) {
  const auto exec = Instance<TypeParam>::create().space();
  IntsIn<MemorySpace<TypeParam>> data("data", 10);
  set_to_index(exec, data);
  exec.fence();
  Kokkos::resize(data, 20);
  EXPECT_EQ(sum(exec, data), sum_below(10));
  Kokkos::realloc(data, 30);
  EXPECT_EQ(sum(exec, data), 0);
  EXPECT_EQ(IntsIn<MemorySpace<TypeParam>>("empty", 0).size(), 0U);
}

TYPED_TEST(Containers, ResizeAndReallocStayInTheViewsPool) {
  using Space = MemorySpace<TypeParam>;
  const auto pool = Pool<TypeParam>::create();
  IntsIn<Space> data(Kokkos::view_alloc(Space(pool), "data"), 64);
  const auto holds = [&](std::size_t ints) {
    release_unused();
    const std::size_t bytes = (ints * sizeof(int)) + view_header<TypeParam>;
    return pool.stats().bytes_in_use == bytes && stats().bytes_in_use == bytes;
  };
  Kokkos::resize(data, 128);
  EXPECT_TRUE(holds(128));
  Kokkos::resize(Kokkos::WithoutInitializing, data, 192);
  EXPECT_TRUE(holds(192));
  Kokkos::resize(data, typename IntsIn<Space>::array_layout(256));
  EXPECT_TRUE(holds(256));
  Kokkos::realloc(data, 320);
  EXPECT_TRUE(holds(320));
  Kokkos::realloc(data, typename IntsIn<Space>::array_layout(384));
  EXPECT_TRUE(holds(384));
  Kokkos::resize(data, 384);  // allocates nothing, and must not steer the next View
  const IntsIn<Space> next("next", 64);
  EXPECT_EQ(pool.stats().bytes_in_use, (384 * sizeof(int)) + view_header<TypeParam>);
}

TYPED_TEST(Containers, SharedSpaceServesHostAndDevice) {
  const auto exec = Instance<TypeParam>::create().space();
  const IntsIn<SharedSpace<TypeParam>> data(Kokkos::view_alloc(exec, "data"), 100);
  set_to_index(exec, data);
  exec.fence();
  data(0) = data(99);
  const IntsIn<typename SharedSpace<TypeParam>::kokkos_space> stock = data;
  EXPECT_EQ(sum(exec, stock), sum_below(100) + 99);
  EXPECT_ERROR(SharedSpace<TypeParam>{Pool<TypeParam>::create({.pinned = true})}, "not managed");
  EXPECT_ERROR(Pool<TypeParam>::create({.pinned = true, .managed = true}), "Choose one");
}

TYPED_TEST(Containers, DualViewAndSortWork) {
  const auto exec = Instance<TypeParam>::create().space();
  Kokkos::DualView<int*, MemorySpace<TypeParam>> dual("dual", 500);
  for (int i = 0; i < 500; ++i) dual.view_host()(i) = i * 7 % 500;
  dual.modify_host();
  dual.sync_device();
#if KOKKOS_VERSION >= 40000
  Kokkos::sort(exec, dual.view_device());
#else
  Kokkos::sort(dual.view_device());
#endif
  exec.fence();
  dual.modify_device();
  dual.sync_host();
  for (int i = 0; i < 500; ++i) ASSERT_EQ(dual.view_host()(i), i);
}

TYPED_TEST(Containers, AScalarCopyWaitsForEarlierWork) {
  const auto exec = Instance<TypeParam>::create().space();
  const IntsIn<MemorySpace<TypeParam>> data(Kokkos::view_alloc(exec, "data"), MiB);
  set_to_index(exec, data);
  int last = 0;
  Kokkos::deep_copy(last, Kokkos::subview(data, MiB - 1));
  EXPECT_EQ(last, MiB - 1);
}

TYPED_TEST(Containers, DynamicViewAndMemoryPoolGiveBackWhatTheyTook) {
  using Space = MemorySpace<TypeParam>;
  {
    Kokkos::Experimental::DynamicView<int*, Space> growing("growing", 1024, MiB);
    growing.resize_serial(MiB / 4);
    const Kokkos::MemoryPool<typename Space::device_type> pool(Space(), MiB, 64, 1024, 65536);
    EXPECT_GE(stats().bytes_in_use, 2 * MiB);
  }
  release_unused();
  EXPECT_EQ(stats().bytes_reserved, 0U);
}

TYPED_TEST(Containers, KokkosMallocReallocAndFreeWork) {
  using Space = MemorySpace<TypeParam>;
  const auto exec = Instance<TypeParam>::create().space();
  void* data = Kokkos::kokkos_malloc<Space>("raw", 10 * sizeof(int));
  set_to_index(exec, IntsIn<Space>(static_cast<int*>(data), 10));
  data = Kokkos::kokkos_realloc<Space>(data, MiB);
  EXPECT_EQ(sum(exec, IntsIn<Space>(static_cast<int*>(data), 10)), sum_below(10));
  Kokkos::kokkos_free<Space>(data);
  EXPECT_ERROR(Kokkos::kokkos_free<Space>(data), "not a live allocation");
  Space().deallocate(Space().allocate(exec, 100), 100);
  release_unused();
  EXPECT_EQ(stats().bytes_reserved, 0U);
}

}  // namespace
}  // namespace tether::test
