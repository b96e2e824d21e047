// SPDX-License-Identifier: Apache-2.0
#include <array>
#include <cmath>
#include <random>

#include "../support/fixture.hpp"
#include "base/settings.hpp"

namespace tether::test {
namespace {

TETHER_SUITE(Pools, Backends);

template <class B>
Pool<B> users_pool(std::ptrdiff_t& slabs, const PoolOptions& options = {}) {
  return Pool<B>([&](std::size_t bytes) { return ++slabs, native_api<B>().allocate(bytes, false); },
                 [&](void* data, std::size_t) { --slabs, native_api<B>().free(data, false); },
                 options);
}

template <class B>
bool works(const Workspace<B>& data) {
  const Results results(native_api<B>(), KiB);
  const auto instance = Instance<B>::create();
  data.used_on(instance);
  native_api<B>().fill(instance.native(), data.data(), 8, KiB);
  native_api<B>().copy(instance.native(), results.data(), data.data(), KiB);
  instance.fence();
  return results.all_are(8);
}

TYPED_TEST(Pools, ABufferKeepsItsStreamAndPoolInEveryDropOrder) {
  std::array<int, 4> order{0, 1, 2, 3};
  do {
    std::ptrdiff_t slabs = 0;
    auto stream = Stream<TypeParam>::create();
    auto pool = users_pool<TypeParam>(slabs);
    Instance<TypeParam> instance{stream, pool};
    auto buffer = instance.workspace(KiB);
    for (const int which : order) {
      if (which == 0) stream = {};
      if (which == 1) pool = {};
      if (which == 2) instance = {};
      if (which == 3) buffer = {};
      collect();
      EXPECT_TRUE(!buffer.valid() || (slabs == 1 && works(buffer)));
    }
    ASSERT_TRUE(collect_until([&] { return slabs == 0; }));
  } while (std::next_permutation(order.begin(), order.end()));
}

TYPED_TEST(Pools, NativePoolsMayDropBeforeTheirMemory) {
  using B = TypeParam;
  if (is_host<B> || is_sycl<B>) {
    EXPECT_ERROR(NativePool<B>::create(), "no driver memory pools");
    return;
  }
  if (unified_build) {
    EXPECT_ERROR(Pool<B>{NativePool<B>::create()}, "unified memory");
    return;
  }
  const auto take = [](const auto& upstream) {
    return Instance<B>::create({}, Pool<B>(upstream)).workspace(MiB);
  };
  for (int round = 0; round < 2; ++round) {
    std::array buffers{take(NativePoolRef<B>::device_default()), take(NativePool<B>::create())};
    release_unused();
    EXPECT_TRUE(works(buffers[0]) && works(buffers[1]));
    buffers = {};
    release_unused();
    EXPECT_EQ(stats().bytes_reserved, 0U);
  }
}

// Frees never wait on the host and on some SYCL devices, so the simulated device has this test too.
TYPED_TEST(Pools, DroppingOneDoesNotWaitForOtherStreams) {
  if (is_sycl<TypeParam>) GTEST_SKIP() << "whether a free waits depends on the SYCL device";
  const auto busy = Instance<TypeParam>::create();
  auto pool = Pool<TypeParam>::create();
  Instance<TypeParam>::create({}, pool).workspace(MiB);
  ASSERT_TRUE(
      collect_until([] { return stats().live_instances == 1 && stats().bytes_pending == 0; }));
  Gate gate(this->api, busy.native());
  pool = {};
  collect();
  EXPECT_EQ(stats().bytes_reserved, is_host<TypeParam> ? 0 : MiB);
  gate.open();
  EXPECT_TRUE(collect_until([] { return stats().bytes_reserved == 0; }));
}

TYPED_TEST(Pools, MemoryFreedAtOneSizeServesAnother) {
  const auto pool = Pool<TypeParam>::create({.max_bytes = 16 * MiB});
  const auto instance = Instance<TypeParam>::create({}, pool);
  instance.workspace(16 * MiB);
  std::vector<Workspace<TypeParam>> pieces(64);
  for (auto& piece : pieces) piece = instance.workspace(256 * KiB);
  EXPECT_EQ(pool.stats().bytes_in_use, 16 * MiB);
  pieces.clear();
  EXPECT_EQ(Instance<TypeParam>::create({}, pool).workspace(16 * MiB).size_bytes(), 16 * MiB);
  EXPECT_EQ(pool.stats().peak_bytes_reserved, 16 * MiB);
  pool.release_unused();
  EXPECT_EQ(pool.stats().bytes_reserved, 0U);
}

TYPED_TEST(Pools, AFullPoolWaitsAndTrimsBeforeItThrows) {
  const auto pool = Pool<TypeParam>::create({.max_bytes = 8 * MiB});
  const auto a = Instance<TypeParam>::create({}, pool);
  const auto b = Instance<TypeParam>::create({}, pool);
  {
    const auto cached = a.workspace(4 * MiB);
    const auto pending = a.workspace(2 * MiB);
    pending.used_on(b);
    for (int i = 0; i < 20; ++i) this->api.fill(b.native(), pending.data(), 1, 2 * MiB);
  }
  auto large = b.workspace(7 * MiB);
  try {
    b.workspace(2 * MiB);
    ADD_FAILURE() << "the pool went over its limit";
  } catch (const OutOfMemory& error) {
    EXPECT_MENTIONS(error.what(),
                    "\"Tether::workspace\": 2097152 bytes asked, 7340032 in use, "
                    "0 pending, 0 cached");
    EXPECT_EQ(error.bytes().asked, 2 * MiB);
  }
  large = {};
  EXPECT_TRUE(works(a.workspace(2 * MiB)));
  EXPECT_LE(pool.stats().peak_bytes_reserved, 8 * MiB);
}

TYPED_TEST(Pools, AnAbsurdSizeIsRefusedWithoutWaiting) {
  const auto instance = Instance<TypeParam>::create();
  const Gate gate(this->api, instance.native());
  instance.keep_alive(0);
  EXPECT_ERROR(instance.workspace(static_cast<std::size_t>(-1)), "overflow");
  if (is_host<TypeParam> || !unified_build) {  // managed memory may exceed the device's
    EXPECT_ERROR(instance.workspace(std::size_t{1} << 46U), "device can hold");
  }
  EXPECT_THROW(instance.template allocator<double>().allocate(std::size_t{1} << 61U), OutOfMemory);
  EXPECT_TRUE(instance.workspace(KiB).valid());
}

TYPED_TEST(Pools, TheUsersFunctionsMayRefuseOrMisbehave) {
  const auto ignore = [](void*, std::size_t) {};
  const auto ask = [&](typename Pool<TypeParam>::Allocate allocate) {
    Instance<TypeParam>::create({}, Pool<TypeParam>(std::move(allocate), ignore)).workspace(1);
  };
  alignas(256) static std::array<char, 2> bytes;
  EXPECT_ERROR(ask([](std::size_t) { return nullptr; }), "upstream has no more");
  EXPECT_ERROR(ask([](std::size_t) -> void* { throw std::bad_alloc(); }), "upstream has no more");
  EXPECT_ERROR(ask([](std::size_t) { return &bytes[1]; }), "not aligned");
  EXPECT_ERROR(ask({}), "function is empty");
}

TYPED_TEST(Pools, AMixedTraceNeverOverlapsAndComesBackWhole) {
  std::mt19937 random(1);
  const auto parts = partition<TypeParam>(3);
  std::map<char*, Workspace<TypeParam>> live;
  for (int step = 0; step < 3000; ++step) {
    const auto bytes =
        static_cast<std::size_t>(std::exp2(8 + (static_cast<double>(random() % 1400) / 100)));
    auto block = parts[random() % 3].workspace(bytes);
    char* start = static_cast<char*>(block.data());
    const auto next = live.lower_bound(start);
    ASSERT_TRUE(next == live.end() || start + bytes <= next->first);
    ASSERT_TRUE(next == live.begin() ||
                std::prev(next)->first + std::prev(next)->second.size_bytes() <= start);
    live.emplace(start, std::move(block));
    if (live.size() > 40) live.erase(std::next(live.begin(), random() % 40));
  }
  live.clear();
  release_unused();
  EXPECT_EQ(stats().bytes_reserved + stats().bytes_in_use + stats().bytes_pending, 0U);
}

TEST(Caching, OffGivesEachAllocationItsOwnSlabAndFreesIt) {
  std::ptrdiff_t slabs = 0;
  const Sandbox sandbox({.caching = false});
  const auto instance = Instance<Host>::create({}, users_pool<Host>(slabs));
  std::array blocks{instance.workspace(256), instance.workspace(256)};
  EXPECT_EQ(slabs, 2);
  EXPECT_EQ(stats().bytes_reserved, 512U);
  blocks = {};
  instance.fence();
  EXPECT_EQ(slabs, 0);
}

}  // namespace
}  // namespace tether::test
