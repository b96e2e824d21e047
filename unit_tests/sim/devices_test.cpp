// SPDX-License-Identifier: Apache-2.0
// What needs several devices, or an address that is sure to come back.

#include <thread>

#include "fixture.hpp"

namespace tether::sim {
namespace {

using Devices = SimTest;

TEST_F(Devices, EachBufferIsFreedOnItsOwnDevice) {
  {
    std::vector<Workspace<Sim>> buffers;
    for (int device = 0; device < Machine::device_count; ++device) {
      Machine::caller.device = device;
      buffers.push_back(Instance<Sim>::create({.device = device}).workspace(KiB));
    }
    EXPECT_EQ(machine.slabs(), 3U);
  }
  release_unused();
  EXPECT_EQ(machine.slabs(), 0U);
  EXPECT_EQ(Machine::caller.device, Machine::device_count - 1);
}

TEST_F(Devices, TheSameAddressIsAnotherStream) {
  Stream* first = new_stream(0);
  {
    const Instance<Sim> instance{StreamRef<Sim>{first}};
    launch(instance, instance.workspace(KiB));
    instance.cached<int>(0, [] { return 1; });
  }
  machine.destroy_stream(first);
  ASSERT_EQ(new_stream(0), first);
  const Instance<Sim> instance{StreamRef<Sim>{first}};
  launch(instance, instance.workspace(KiB));
  EXPECT_EQ(*instance.cached<int>(0, [] { return 2; }), 2);
}

TEST_F(Devices, WaitForCrossesDevices) {
  const auto a = Instance<Sim>::create({.device = 1});
  const auto b = Instance<Sim>::create({.device = 2});
  const Point work = launch(a, a.workspace(KiB));
  b.wait_for(a.record());
  EXPECT_FALSE(work.done());
  b.fence();
  EXPECT_TRUE(work.done());
}

TEST(AmdDevices, DetachSettlesOnlyItsOwnDevicesNullStream) {
  Ledger::current = {}, Machine::caller = {};
  Machine machine({.amd = true});
  const test::Sandbox sandbox{detail::Settings{}};
  const Instance<Sim> leaving{StreamRef<Sim>{nullptr, 0}};
  const Instance<Sim> staying{StreamRef<Sim>{nullptr, 1}};
  machine.submit(machine.find(nullptr, 1), {});
  const auto event = staying.record();
  leaving.detach();
  EXPECT_FALSE(event.done());
}

TEST(AmdDevices, FinalizeReportsAFaultOfTheMarkThreadThatNobodyPolled) {
  Ledger::current = {}, Machine::caller = {};
  Machine machine({.amd = true, .thread_marks = true});
  test::Sandbox sandbox{detail::Settings{}};
  const Instance<Sim> instance{StreamRef<Sim>{nullptr, 0}};
  std::unique_lock lock(machine.mutex);  // holds the thread back until the fault is set
  instance.keep_alive(0);
  Ledger::current.failing_call = Ledger::current.calls;
  while (Ledger::current.failed.empty()) lock.unlock(), std::this_thread::yield(), lock.lock();
  lock.unlock();
  sandbox.finalize();
  const auto errors = sandbox.take_errors();
  ASSERT_EQ(errors.size(), 1U);
  EXPECT_MENTIONS(errors[0], "simSetDevice");
}

TEST_F(Devices, MixingThemIsNamed) {
  EXPECT_ERROR(elapsed_seconds(Instance<Sim>::create().record(timed),
                               Instance<Sim>::create({.device = 1}).record(timed)),
               "two devices");
  const auto pool = Pool<Sim>::create({.device = 1});
  const auto first = Instance<Sim>::create();
  EXPECT_EQ(Instance<Sim>::create({}, pool).device(), 1);
  EXPECT_ERROR(Instance<Sim>::create({.device = 2}, pool), "pool is on device 1");
  EXPECT_ERROR((Instance<Sim>{StreamRef<Sim>{new_stream(1), 2}}), "stream is on device 1");
  EXPECT_ERROR(first.workspace(1).used_on(Instance<Sim>::create({}, pool)), "on device 0");
  EXPECT_ERROR(Pool<Sim>(NativePool<Sim>::create(1), {.device = 2}), "native pool is on device 1");
}

TEST_F(Devices, AFullDeviceIsRelievedByOtherPoolsCaches) {
  const auto other = Instance<Sim>::create({}, Pool<Sim>::create());
  launch(other, other.workspace(80 * MiB));
  EXPECT_TRUE(Instance<Sim>::create().workspace(80 * MiB).valid());
}

TEST_F(Devices, ShortLivedInstancesCannotOutrunTheirWork) {
  for (int i = 0; i < 1000; ++i) {
    const auto instance = Instance<Sim>::create();
    launch(instance, instance.workspace(1));
  }
  EXPECT_LE(stats().peak_streams, 280U);  // the bound of 256 is checked in batches
}

TEST_F(Devices, TheCapCoversWorkspacesOfDroppedInstances) {
  machine.capacity = 8192 * MiB;
  const auto own = Pool<Sim>::create({.max_pending_bytes = 8 * MiB});
  for (int i = 0; i < 100; ++i) {
    const auto on_own = Instance<Sim>::create({}, own);
    launch(on_own, on_own.workspace(2 * MiB));
  }
  EXPECT_LE(own.stats().peak_bytes_reserved, 16 * MiB);
  for (int i = 0; i < 100; ++i) {
    const auto on_default = Instance<Sim>::create();
    launch(on_default, on_default.workspace(32 * MiB));
  }
  EXPECT_LE(stats().peak_bytes_reserved, 512 * MiB);
}

TEST_F(Devices, OneBusyStreamAmongManyDroppedOnesIsNotReused) {
  auto parts = partition<Sim>(16);
  const auto data = parts[0].workspace(KiB);
  data.used_on(parts[7]);
  launch(parts[7], data);
  const auto* busy = parts[7].native();
  parts.clear();
  collect();
  for (const auto& part : partition<Sim>(32)) EXPECT_NE(part.native(), busy);
}

TEST_F(Devices, ADroppedPoolKeepsItsSlabsWhileFreeingWouldWait) {
  auto pool = Pool<Sim>::create();
  Instance<Sim>::create({}, pool).workspace(MiB);
  collect();
  const Point busy = keep_busy();
  pool = {};
  collect();
  EXPECT_FALSE(busy.done());
  EXPECT_EQ(machine.slabs(), 1U);
  machine.finish({busy});
  collect();
  EXPECT_EQ(machine.slabs(), 0U);
}

TEST_F(Devices, AResourceWhoseDestructorWaitsDoesNotStallAnotherFence) {
  const auto idle = Instance<Sim>::create();
  bool destroyed = false;
  Instance<Sim>::create().cached<std::shared_ptr<void>>(0, [&] {
    return std::shared_ptr<void>(
        nullptr, [&](void*) { destroyed = true, machine.finish(machine.all_work(0)); });
  });
  const Point busy = keep_busy();
  for (int i = 0; i < 3; ++i) idle.fence();
  EXPECT_FALSE(busy.done());
  machine.finish({busy});
  idle.fence();
  EXPECT_TRUE(destroyed);
}

TEST_F(Devices, AForeignSpaceKeepsItsCachesAndGoesOffItsDeadStream) {
  Stream* native = new_stream(0);
  int made = 0;
  {
    const auto foreign = std::make_shared<Space>(native);
    for (int i = 0; i < 3; ++i) {
      const auto instance = Instance<Sim>::of(foreign);
      EXPECT_EQ(instance.space(), foreign);
      EXPECT_EQ(Instance<Sim>::of(instance.space()), instance);
      instance.cached<int>(0, [&] { return ++made; });
      launch(instance, instance.workspace(KiB));
      EXPECT_ERROR(instance.detach(), "did not make");
    }
  }
  machine.destroy_stream(native);
  EXPECT_EQ(Ledger::current.spaces, 1);
  release_unused();
  EXPECT_EQ(Ledger::current.spaces, 0);
  EXPECT_EQ(made, 1);
}

TEST_F(Devices, AForeignSpaceThatOwnsItsStreamStillDestroysIt) {
  Stream* native = new_stream(0);
  auto foreign = std::make_shared<Space>(native);
  foreign->owns_stream = true;
  Instance<Sim>::of(std::exchange(foreign, nullptr));
  EXPECT_NE(machine.find(native, 0), nullptr);
  release_unused();
  EXPECT_EQ(machine.find(native, 0), nullptr);
}

template <int Number>
struct Another : Sim {
  static std::unique_ptr<detail::Driver> make_driver() { return ++started, Sim::make_driver(); }
  static inline int started = 0;
};

TEST_F(Devices, EachBackEndHasItsOwnDriver) {
  [&]<int... Number>(std::integer_sequence<int, Number...>) {
    ((Another<Number>::started = 0, Instance<Another<Number>>::create(),
      Instance<Another<Number>>::create()),
     ...);
    EXPECT_TRUE(((Another<Number>::started == 1) && ...));
  }(std::make_integer_sequence<int, 4>());
}

TEST_F(Devices, FinalizeFromADestructorInsideAWaitIsNamed) {
  const auto instance = Instance<Sim>::create({}, Pool<Sim>::create({.max_pending_bytes = MiB}));
  auto data = instance.workspace(2 * MiB);
  launch(instance, data);
  data.attach(std::shared_ptr<void>(nullptr, [](void*) { finalize(); }));
  data = {};
  EXPECT_ERROR(instance.workspace(4 * MiB), "finalize");
}

TEST(AmdDevices, AGuardThatComesBeforeTheHelpersMarkDoesNotBlockItsRequester) {
  Ledger::current = {}, Machine::caller = {};
  const Machine machine({.amd = true, .thread_marks = true});
  const test::Sandbox sandbox{detail::Settings{}};
  const Instance<Sim> instance{StreamRef<Sim>{nullptr, 0},
                               Pool<Sim>::create({.max_bytes = 2 * MiB})};
  for (int round = 0; round < 100; ++round) {
    std::atomic<bool> returned{false};
    const std::jthread requester([&] {
      test::error_of([&] { instance.workspace(2 * MiB).attach(0), instance.workspace(2 * MiB); });
      returned = true;
    });
    for (int i = 0; i < round; ++i) std::this_thread::yield();
    const CaptureGuard guard;
    ASSERT_TRUE(test::collect_until([&] { return returned.load(); }));
  }
}

TEST_F(Devices, PollingBesideALongKernelPilesUpNoEvents) {
  Instance<Sim>::create({}, Pool<Sim>::create()).workspace(KiB);
  const auto instance = Instance<Sim>::create();
  launch(instance, instance.workspace(KiB));
  machine.advance(0), machine.advance(0);
  launch(instance, instance.workspace(KiB));
  for (int i = 0; i < 100; ++i) collect();
  EXPECT_LT(stats().peak_events, 10U);
}

TEST_F(Devices, FinalizeFromADestructorInsideAnAllocationIsNamed) {
  const auto instance = Instance<Sim>::create();
  launch(instance, Instance<Sim>::create({}, Pool<Sim>::create()).workspace(1));
  instance.keep_alive(std::shared_ptr<void>(nullptr, [](void*) { finalize(); }));
  machine.finish(machine.all_work(0));
  EXPECT_ERROR(instance.workspace(MiB), "finalize");
}

TEST_F(Devices, EightThreadsKeepTheRules) {
  test::on_threads(8, [&](int thread) {
    for (int round = 0; round < 150; ++round) {
      const auto instance = Instance<Sim>::create({.device = (thread + round) % 3});
      const auto data = instance.workspace(KiB << (round % 8));
      launch(instance, data);
      if (round % 3 == 0) data.attach(instance.record());
      if (round % 40 == thread) release_unused();
      const std::lock_guard lock(machine.mutex);
      machine.advance(round);
    }
  });
  release_unused();
  EXPECT_EQ(machine.tethers_streams() + machine.slabs(), 0U);
}

}  // namespace
}  // namespace tether::sim
