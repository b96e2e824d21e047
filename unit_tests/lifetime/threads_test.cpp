// SPDX-License-Identifier: Apache-2.0
#include <future>
#include <random>

#include "../support/fixture.hpp"

namespace tether::test {
namespace {

TETHER_SUITE(Threads, Backends);

TYPED_TEST(Threads, CreateAllocateDropAndReleaseAtOnce) {
  using B = TypeParam;
  constexpr int workers = 8;
  const auto shared = Instance<B>::create();
  std::atomic<int> running{workers};
  on_threads(workers + 1, [&](int thread) {
    if (thread == workers) {
      while (running > 0) release_unused(), collect(), stats();
      return;
    }
    const Results results(this->api, KiB);
    const auto native = this->new_stream();
    for (int round = 0; round < 40; ++round) {
      const auto tag = static_cast<unsigned char>((thread * 30) + (round % 30) + 1);
      const std::array choices{shared, this->wrap(native), Instance<B>::create()};
      const Instance<B>& instance = choices[round % 3];
      auto data = instance.workspace(KiB << (round % 9));
      this->api.fill(instance.native(), data.data(), tag, KiB);
      this->api.copy(instance.native(), results.data(), data.data(), KiB);
      if (round % 4 == 0) data.attach(instance.template cached<int>(round, [] { return 0; }));
      if (round % 5 == 0) instance.keep_alive(data);
      data = {};
      instance.fence();
      EXPECT_TRUE(results.all_are(tag));
    }
    this->api.destroy_stream(native);
    --running;
  });
  release_unused();
  EXPECT_EQ(stats().live_instances, 1U);
  EXPECT_EQ(stats().live_streams, 1U);
  EXPECT_EQ(stats().live_events + stats().bytes_reserved, 0U);
}

TYPED_TEST(Threads, ReleaseUnusedEndsWhileOthersKeepDropping) {
  std::atomic<int> released{0};
  on_threads(3, [&](int thread) {
    while (released < 5) {
      if (thread == 0) release_unused(), ++released;
      Instance<TypeParam>::create().keep_alive(Instance<TypeParam>::create());
    }
  });
  release_unused();
  EXPECT_EQ(stats().live_instances, 0U);
}

TYPED_TEST(Threads, NoneIsRefusedWhilePendingMemoryWouldServe) {
  const auto pool = Pool<TypeParam>::create({.max_bytes = 32 * MiB});
  on_threads(16, [&](int) {
    const auto instance = Instance<TypeParam>::create({}, pool);
    for (int step = 0; step < 100; ++step) {
      EXPECT_NO_THROW({
        const auto data = instance.workspace(MiB + (step % 2 * MiB / 2));
        data.attach(step);  // so that it becomes pending
        this->api.fill(instance.native(), data.data(), 1, MiB);
      });
    }
  });
}

TYPED_TEST(Threads, NoneIsRefusedWhileAnotherReturnsASlab) {
  std::atomic<bool> freeing = false;
  std::promise<void> served;
  const Pool<TypeParam> pool([](std::size_t bytes) { return std::aligned_alloc(256, bytes); },
                             [&](void* data, std::size_t /*bytes*/) {
                               if (!freeing.exchange(true)) {
                                 freeing.notify_all();
                                 served.get_future().wait_for(std::chrono::milliseconds(50));
                               }
                               std::free(data);
                             },
                             {.max_bytes = 32 * MiB});
  const auto instance = Instance<TypeParam>::create({}, pool);
  instance.workspace(28 * MiB);
  on_threads(2, [&](int thread) {
    if (thread == 0) return pool.release_unused();
    freeing.wait(false);
    EXPECT_NO_THROW(instance.workspace(8 * MiB));
    served.set_value();
  });
  release_unused();  // while the functions' captures live
}

TYPED_TEST(Threads, AnyCallMayBeAThreadsFirst) {
  Stream<TypeParam>::create();  // a spare, so that the thread creates no native one
  collect();
  std::jthread([] { EXPECT_TRUE(Instance<TypeParam>::create().workspace(1).valid()); }).join();
}

TYPED_TEST(Threads, FinalizeRacesWithDrops) {
  using B = TypeParam;
  constexpr int workers = 8;
  std::vector<std::vector<std::shared_ptr<void>>> handles(workers);
  const auto pool = Pool<B>::create();
  for (auto& mine : handles) {
    const auto hold = [&](auto handle) {
      mine.push_back(std::make_shared<decltype(handle)>(std::move(handle)));
    };
    for (int i = 0; i < 4; ++i) {
      const auto instance = Instance<B>::create({}, i % 2 == 0 ? pool : Pool<B>{});
      hold(instance);
      hold(instance.record());
      hold(instance.template cached<int>(0, [] { return 0; }));
      for (int j = 0; j < 40; ++j) hold(instance.workspace(KiB));
      if constexpr (detail::HasSpace<B>) {
        hold(instance.space());
        for (int j = 0; j < 20; ++j) hold(Kokkos::View<int*, MemorySpace<B>>("racing", 8));
      }
    }
  }
  std::atomic<bool> begun{false};
  push_finalize_hook([&] { begun = true, begun.notify_all(); });
  on_threads(workers + 1, [&](int thread) {
    if (thread == workers) return finalize();
    std::shuffle(handles[thread].begin(), handles[thread].end(), std::mt19937(thread));
    begun.wait(false);
    for (auto& handle : handles[thread]) handle.reset(), std::this_thread::yield();
  });
  EXPECT_TRUE(is_finalized());
}

}  // namespace
}  // namespace tether::test
