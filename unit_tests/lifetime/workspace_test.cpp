// SPDX-License-Identifier: Apache-2.0
#include <cstdint>
#include <numeric>
#include <set>

#include "../support/fixture.hpp"

namespace tether::test {
namespace {

TETHER_SUITE(Workspaces, Backends);

bool overlap(const void* a, std::size_t a_size, const void* b, std::size_t b_size) {
  const auto x = reinterpret_cast<std::uintptr_t>(a);
  const auto y = reinterpret_cast<std::uintptr_t>(b);
  return x < y + b_size && y < x + a_size;
}

TYPED_TEST(Workspaces, AreDistinctAlignedAndNeverNull) {
  const auto instance = Instance<TypeParam>::create();
  std::vector<Workspace<TypeParam>> held;
  std::set<void*> addresses;
  for (const std::size_t bytes : {0, 0, 1, 255, 257, 3000000}) {
    held.push_back(instance.workspace(bytes));
    EXPECT_EQ(held.back().size_bytes(), bytes);
    EXPECT_NE(held.back().data(), nullptr);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(held.back().data()) % 256, 0U);
    addresses.insert(held.back().data());
  }
  EXPECT_EQ(addresses.size(), held.size());
  held.clear();
  EXPECT_EQ(stats().bytes_in_use, 0U);
}

TYPED_TEST(Workspaces, ReturnToTheirStreamAtOnceUnlessTheHostCanWriteThem) {
  const auto instance = Instance<TypeParam>::create();
  void* first = instance.workspace(MiB).data();
  if (!is_host<TypeParam> && !unified_build) {
    const Gate gate(this->api, instance.native());
    EXPECT_EQ(instance.workspace(MiB).data(), first);
  }
  const auto pinned = Instance<TypeParam>::create({}, Pool<TypeParam>::create({.pinned = true}));
  auto workspace = pinned.workspace(KiB);
  first = workspace.data();
  const Gate gate(this->api, pinned.native());
  workspace = {};
  EXPECT_NE(pinned.workspace(KiB).data(), first);
}

TYPED_TEST(Workspaces, UsedOnMakesReuseWaitForTheOtherInstance) {
  const Results results(this->api, KiB);
  const auto parts = partition<TypeParam>(2);
  auto data = parts[0].workspace(KiB);
  this->api.fill(parts[0].native(), data.data(), 1, KiB);
  parts[0].fence();
  Gate gate(this->api, parts[1].native());
  data.used_on(parts[1]);
  this->api.copy(parts[1].native(), results.data(), data.data(), KiB);
  data = {};
  collect();
  this->api.fill(parts[0].native(), parts[0].workspace(KiB).data(), 9, KiB);
  parts[0].fence();
  gate.open();
  parts[1].fence();
  EXPECT_TRUE(results.all_are(1));
}

TYPED_TEST(Workspaces, ACachedBlockInFlightStaysWithItsStream) {
  const auto parts = partition<TypeParam>(2);
  auto large = parts[0].workspace(8 * MiB);
  void* busy = large.data();
  const Gate gate(this->api, parts[0].native());
  large = {};
  EXPECT_FALSE(overlap(parts[1].workspace(8 * MiB).data(), 8 * MiB, busy, 8 * MiB));
  EXPECT_EQ(parts[0].workspace(8 * MiB).data() == busy, !is_host<TypeParam> && !unified_build);
}

TYPED_TEST(Workspaces, AttachedObjectsGoAfterTheWorkAndBeforeFinalize) {
  Witness witness;
  auto instance = Instance<TypeParam>::create();
  auto result = instance.workspace(KiB);
  auto scratch = instance.workspace(MiB);
  Gate gate(this->api, instance.native());
  this->api.copy(instance.native(), result.data(), scratch.data(), KiB);
  result.attach(std::move(scratch));
  result.attach(witness.object());
  instance.keep_alive(instance);
  result = {};
  instance = {};
  collect();
  EXPECT_FALSE(witness.gone());
  EXPECT_EQ(stats().live_instances, 1U);
  gate.open();
  EXPECT_TRUE(collect_until([] {
    const Stats now = stats();
    return now.live_instances + now.bytes_in_use + now.bytes_pending == 0;
  }));
  EXPECT_TRUE(witness.gone());
}

TYPED_TEST(Workspaces, KeepAliveHoldsTheSourceOfACopy) {
  const auto native = this->new_stream();
  for (const auto& instance : {Instance<TypeParam>::create(), this->wrap(native)}) {
    const Results results(this->api, KiB);
    const auto data = instance.workspace(KiB);
    Witness witness;
    std::vector<unsigned char> source(KiB, 4);
    Gate gate(this->api, instance.native());
    this->api.copy(instance.native(), data.data(), source.data(), KiB);
    instance.keep_alive(std::move(source));
    instance.keep_alive(std::make_unique<std::shared_ptr<int>>(witness.object()));
    collect();
    const std::vector<unsigned char> overwrite(KiB, 9);
    EXPECT_FALSE(witness.gone());
    this->api.copy(instance.native(), results.data(), data.data(), KiB);
    gate.open();
    instance.fence();
    EXPECT_TRUE(results.all_are(4));
    EXPECT_TRUE(collect_until([&] { return witness.gone(); }));
  }
  this->api.destroy_stream(native);
}

TYPED_TEST(Workspaces, EndlessWorkElsewhereDoesNotHoldUpAnOwnedStream) {
  const auto parts = partition<TypeParam>(2);
  const Gate endless(this->api, parts[0].native());
  Witness kept;
  Witness attached;
  parts[1].keep_alive(kept.object());
  parts[1].workspace(KiB).attach(attached.object());
  EXPECT_TRUE(collect_until([&] { return kept.gone() && attached.gone(); }));
}

TYPED_TEST(Workspaces, EndlessWorkElsewhereDoesNotBlockAnOwnedStreamAtTheCap) {
  const auto pool = Pool<TypeParam>::create({.max_pending_bytes = 4 * MiB});
  const auto instance = Instance<TypeParam>::create({}, pool);
  const auto other = Instance<TypeParam>::create();
  const Gate endless(this->api, other.native());
  for (int step = 0; step < 200; ++step) {
    const auto data = instance.workspace(MiB);
    this->api.fill(instance.native(), data.data(), 1, MiB);
    if (step % 2 == 0) data.attach(step);
  }
  EXPECT_LE(pool.stats().peak_bytes_reserved, 8 * MiB);
}

TYPED_TEST(Workspaces, EndlessWorkElsewhereDoesNotBlockAWaitForAnotherOwnedStream) {
  const auto pool = Pool<TypeParam>::create({.max_bytes = 8 * MiB, .max_pending_bytes = 4 * MiB});
  const auto parts = partition<TypeParam>(1);
  const auto first = Instance<TypeParam>::create({}, pool);
  const auto second = Instance<TypeParam>::create({}, pool);
  const Gate endless(this->api, parts[0].native());
  for (int step = 0; step < 20; ++step) {
    const auto& instance = step % 2 == 0 ? first : second;
    const auto data = instance.workspace(6 * MiB);
    for (int i = 0; i < 10; ++i) this->api.fill(instance.native(), data.data(), 1, 6 * MiB);
  }
  EXPECT_LE(pool.stats().peak_bytes_reserved, 8 * MiB);
}

TYPED_TEST(Workspaces, AKeptObjectMayCallTetherAsItGoes) {
  const auto instance = Instance<TypeParam>::create();
  int calls = 0;
  instance.keep_alive(std::shared_ptr<void>(nullptr, [&](void*) {
    Instance<TypeParam>::create().workspace(KiB);
    collect();
    release_unused();
    const CaptureGuard guard;
    ++calls;
  }));
  release_unused();
  EXPECT_EQ(calls, 1);
}

TYPED_TEST(Workspaces, AnAllocatorsMemoryOutlivesItsInstance) {
  const auto stream = Stream<TypeParam>::create();
  const auto allocator = [&] { return this->wrap(stream.native()).allocator(); };
  char* first = allocator().allocate(MiB);
  release_unused();
  EXPECT_NE(allocator().allocate(MiB), first);
  allocator().deallocate(first, MiB);
  EXPECT_EQ(stats().bytes_in_use, MiB);
}

TYPED_TEST(Workspaces, TheAllocatorServesStandardContainers) {
  const auto instance = Instance<TypeParam>::create({}, Pool<TypeParam>::create({.pinned = true}));
  {
    std::vector<int, Allocator<int, TypeParam>> numbers(instance.template allocator<int>());
    for (int i = 0; i < 1000; ++i) numbers.push_back(i);
    EXPECT_EQ(std::accumulate(numbers.begin(), numbers.end(), 0), 499500);
    EXPECT_GE(instance.pool().stats().bytes_in_use, 4000U);
    EXPECT_TRUE(numbers.get_allocator() == instance.template allocator<char>());
  }
  EXPECT_EQ(stats().bytes_in_use, 0U);
}

}  // namespace
}  // namespace tether::test
