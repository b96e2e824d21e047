// What needs several devices, or an address that is sure to come back.

#include <random>
#include <tether/tether.hpp>
#include <thread>

#include "../support/backends.hpp"
#include "../support/sandbox.hpp"
#include "backend.hpp"
#include "base/settings.hpp"

namespace tether::sim {
namespace {

using test::KiB;
using test::MiB;

class Devices : public testing::Test {
 protected:
  Devices() { Ledger::current = {}, Machine::caller = {}; }
  ~Devices() override {
    sandbox.finalize();
    EXPECT_EQ(machine.first_violation, "");
    EXPECT_EQ(machine.tethers_streams() + machine.slabs() + Ledger::current.events, 0U);
    EXPECT_TRUE(sandbox.take_errors().empty());
  }

  Stream* new_stream(int device) {
    return static_cast<Stream*>(machine.create_stream(device, false));
  }
  Point launch(const Instance<Sim>& instance, const Workspace<Sim>& data) {
    const std::lock_guard lock(machine.mutex);
    const auto stream = machine.find(instance.native(), instance.device());
    machine.check_reuse(Range::of(data.data(), data.size_bytes()), stream.get());
    return machine.submit(stream, {{}, {Range::of(data.data(), data.size_bytes())}, nullptr});
  }

  Machine machine{{}};
  test::Sandbox sandbox{detail::Settings{}};
};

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

TEST_F(Devices, EmptySlabsGoBackBeforeANewPeakUnlessThatWouldWait) {
  machine.capacity = 8192 * MiB;
  const auto instance = Instance<Sim>::create();
  instance.fence();
  instance.workspace(100 * MiB);
  launch(instance, instance.workspace(150 * MiB));
  EXPECT_EQ(stats().peak_bytes_reserved, 150 * MiB);

  instance.fence();
  const auto other = Instance<Sim>::create();
  const Point busy = launch(other, other.workspace(KiB));
  instance.workspace(200 * MiB);
  EXPECT_FALSE(busy.done());
}

TEST_F(Devices, AMixedTraceReservesLittleMoreThanItNeeds) {
  machine.capacity = 8192 * MiB;
  const auto parts = partition<Sim>(4);
  for (const auto& part : parts) part.fence();
  std::mt19937 random(1);
  std::vector<Workspace<Sim>> live(16);
  std::size_t needed = 0;
  for (int i = 0; i < 10000; ++i) {
    auto& slot = live[random() % live.size()] = {};
    const std::size_t low = std::size_t{256} << (random() % 20);
    const std::size_t bytes = low + (random() % low);
    slot = parts[random() % parts.size()].workspace(bytes);
    if (random() % 2 == 0) slot.used_on(parts[0]);
    needed = std::max(needed, stats().bytes_in_use + stats().bytes_pending);
  }
  EXPECT_LE(stats().peak_bytes_reserved, needed * 13 / 10);
}

TEST_F(Devices, PhasesOfLargeAndSmallBlocksShareOneSlab) {
  int slabs = 0;
  const Pool<Sim> pool(
      [&](std::size_t bytes) { return ++slabs, machine.allocate(0, bytes, nullptr); },
      [&](void* slab, std::size_t) { machine.free(slab, 0); });
  const auto instance = Instance<Sim>::create({}, pool);
  for (int round = 0; round < 10; ++round) {
    instance.workspace(80 * MiB);
    std::vector<Workspace<Sim>> pieces(20);
    for (auto& piece : pieces) piece = instance.workspace(4 * MiB);
    instance.fence();
  }
  EXPECT_EQ(slabs, 1);
}

TEST_F(Devices, ALoopDoesNotKeepExchangingSlabs) {
  machine.capacity = 8192 * MiB;
  int slabs = 0;
  const Pool<Sim> pool(
      [&](std::size_t bytes) { return ++slabs, machine.allocate(0, bytes, nullptr); },
      [&](void* slab, std::size_t) { machine.free(slab, 0); });
  const auto instance = Instance<Sim>::create({}, pool);
  instance.fence();
  instance.workspace(60 * MiB);
  const auto pins_that_slab = instance.workspace(KiB);
  for (int round = 0; round < 50; ++round) {
    instance.workspace(400 * MiB);
    instance.workspace(100 * MiB);
  }
  EXPECT_LT(slabs, 15);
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
