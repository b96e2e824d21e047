// The drop-in's logic, on the simulated device.

#include "drop_in.hpp"

#include "fixture.hpp"

namespace tether::sim {
namespace {

using detail::MemoryKind;
using Answer = detail::DropIn::Outcome;
using Frees = detail::DropIn::Frees;

class Program : public Simulation {
 public:
  explicit Program(const detail::Settings& settings = {}) : Simulation(settings) {
    machine.capacity = 8 * GiB;
  }

  void* allocate(std::size_t bytes, MemoryKind kind = MemoryKind::device) {
    void* data = nullptr;
    EXPECT_EQ(drop_in.allocate(&data, bytes, kind), Answer::done);
    const std::lock_guard lock(machine.mutex);
    machine.check_reuse(Range::of(data, bytes), nullptr);
    return data;
  }
  Point use(void* data, void* stream = nullptr) {
    const std::lock_guard lock(machine.mutex);
    return machine.submit(machine.find(stream, Machine::caller.device),
                          {{}, {Range::of(data, 1)}, nullptr});
  }
  Answer free(void* data) { return drop_in.free(data, Frees::device); }

  detail::DropIn drop_in{Sim::make_driver};
};

/// With a hard cap, so that nothing depends on the clock.
class TheDropIn : public testing::Test, public Program {
 protected:
  TheDropIn() : Program({.max_pending_bytes = {{256 * MiB}}}) {}
};

TEST_F(TheDropIn, FreesWithoutWaitingAndReusesOnlyAfterAllEarlierWork) {
  void* stream = new_stream(0);
  for (int step = 0; step < 300; ++step) {
    void* data = allocate(4 * MiB);
    const Point work = use(data, stream);
    EXPECT_EQ(free(data), Answer::done);
    EXPECT_FALSE(work.done());
  }
  EXPECT_LE(stats().peak_bytes_reserved, 320 * MiB);
}

TEST_F(TheDropIn, SharesThePoolsOfTheApiOnTheCurrentDevice) {
  Machine::caller.device = 2;
  const std::array data{allocate(1), allocate(1)};
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(data[1]) % 512, 0U);
  EXPECT_EQ(default_pool<Sim>(2).stats().bytes_in_use, KiB);
  for (void* each : data) free(each);
}

TEST_F(TheDropIn, LeavesToTheVendorWhatIsNotItsOwnAndRefusesBadFrees) {
  void* data = nullptr;
  EXPECT_EQ(drop_in.allocate(&data, 0, MemoryKind::device), Answer::pass_on);
  EXPECT_EQ(drop_in.allocate(nullptr, 1, MemoryKind::device), Answer::pass_on);
  EXPECT_EQ(drop_in.allocate(&data, 9 * GiB, MemoryKind::device), Answer::out_of_memory);
  data = allocate(KiB);
  EXPECT_EQ(free(nullptr), Answer::pass_on);
  EXPECT_EQ(free(&machine), Answer::pass_on);
  EXPECT_EQ(free(static_cast<char*>(data) + 1), Answer::invalid);
  EXPECT_EQ(drop_in.free(data, Frees::pinned), Answer::invalid);
  EXPECT_EQ(free(data), Answer::done);
  EXPECT_EQ(free(data), Answer::invalid);
  data = allocate(KiB, MemoryKind::pinned);
  EXPECT_EQ(free(data), Answer::invalid);
  EXPECT_EQ(drop_in.free(data, Frees::pinned), Answer::done);
}

TEST_F(TheDropIn, CountsUnusedMemoryAsFreeAndGivesItBack) {
  free(allocate(GiB));
  EXPECT_EQ(drop_in.unused_bytes(), GiB);
  EXPECT_TRUE(drop_in.make_room());
  EXPECT_FALSE(drop_in.make_room());
  free(allocate(3 * GiB));  // above max_cached_bytes, and no later call may come
  EXPECT_EQ(machine.slabs(), 0U);
}

TEST_F(TheDropIn, ExportsOnlyWhatStartsItsSlab) {
  const std::array data{allocate(KiB), allocate(KiB), allocate(MiB)};
  EXPECT_TRUE(drop_in.may_export(data[0]) && drop_in.may_export(data[2]) &&
              drop_in.may_export(&data));
  EXPECT_FALSE(drop_in.may_export(static_cast<char*>(data[1]) + 8));
  EXPECT_MENTIONS(sandbox.take_errors().at(0), "IPC handle");
  for (void* each : data) free(each);
}

TEST_F(TheDropIn, SpoilsNoCaptureAndLeavesAGraphItsTemporaries) {
  void* stream = new_stream(0);
  drop_in.begin_capture(stream, false);
  machine.begin_capture(machine.find(stream, 0));
  void* temporary = allocate(MiB);
  use(temporary, stream);
  free(temporary);
  std::jthread([&] {
    for (int step = 0; step < 100; ++step) free(allocate(4 * MiB));
  }).join();
  auto graph = machine.end_capture();
  drop_in.end_capture(stream);
  release_unused();
  EXPECT_EQ(stats().bytes_reserved, MiB);
  graph.reset();
  release_unused();
  EXPECT_EQ(stats().bytes_reserved, 0U);
}

TEST_F(TheDropIn, ItsMemoryOutlivesFinalize) {
  const std::array data{allocate(KiB), allocate(KiB)};
  free(allocate(GiB));
  finalize();
  void* late = nullptr;
  EXPECT_EQ(drop_in.allocate(&late, 1, MemoryKind::device), Answer::pass_on);
  EXPECT_EQ(free(data[0]), Answer::done);
  EXPECT_EQ(machine.slabs(), 1U);
  EXPECT_EQ(free(data[1]), Answer::done);
  EXPECT_EQ(machine.slabs(), 0U);
}

TEST_F(TheDropIn, StartsOverAfterAResetOfOneDevice) {
  void* other = allocate(KiB);
  Machine::caller.device = 1;
  void* lost = allocate(KiB);
  use(lost);
  drop_in.before_reset();
  EXPECT_EQ(machine.used(1), 0U);
  EXPECT_EQ(free(lost), Answer::pass_on);
  EXPECT_EQ(free(allocate(KiB)), Answer::done);
  Machine::caller.device = 0;
  EXPECT_EQ(free(other), Answer::done);
}

TEST_F(TheDropIn, ForgetsItsMemoryInAResetAfterFinalize) {
  void* lost = allocate(KiB);
  finalize();
  drop_in.before_reset();
  EXPECT_EQ(free(lost), Answer::pass_on);
}

TEST_F(TheDropIn, WaitsForTheDeviceThatIsCurrentAtTheFree) {
  void* data = allocate(MiB, MemoryKind::managed);
  Machine::caller.device = 1;
  use(data);
  free(data);
  collect();
  EXPECT_EQ(stats().bytes_pending, MiB);
}

TEST_F(TheDropIn, OutOfMemoryWaitsForAnotherThreadsCaptureToEnd) {
  machine.capacity = 4 * GiB;
  free(allocate(GiB));
  void* stream = new_stream(0);
  drop_in.begin_capture(stream, false);
  std::jthread other([&] { free(allocate(4 * GiB)); });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  drop_in.end_capture(stream);
}

TEST_F(TheDropIn, EndsWithAResetThatTakesMemoryFromUnderAHandle) {
  free(allocate(KiB));
  const auto held = Instance<Sim>::create().workspace(KiB);
  drop_in.before_reset();
  void* data = nullptr;
  EXPECT_EQ(drop_in.allocate(&data, 1, MemoryKind::device), Answer::pass_on);
  EXPECT_MENTIONS(sandbox.take_errors().at(0), "off from here");
}

TEST_F(TheDropIn, TouchesNothingInAForkedChild) {
  void* data = allocate(KiB);
  drop_in.in_forked_child();
  Machine::caller.dropping = true;
  EXPECT_EQ(free(data), Answer::pass_on);
  EXPECT_EQ(drop_in.allocate(&data, 1, MemoryKind::device), Answer::pass_on);
  Machine::caller.dropping = false;
  drop_in.~DropIn();  // the fixture expects that nothing is held
  new (&drop_in) detail::DropIn(Sim::make_driver);
}

TEST_F(TheDropIn, ServesManyThreads) {
  test::on_threads(8, [&](int thread) {
    for (int step = 0; step < 200; ++step) {
      void* data = allocate(KiB << ((thread + step) % 14));
      use(data);
      EXPECT_EQ(free(data), Answer::done);
    }
  });
  EXPECT_EQ(stats().bytes_in_use, 0U);
}

TEST(DropInSettings, TurnItOffOrMakeFreesFence) {
  void* data = nullptr;
  EXPECT_EQ(
      Program({.drop_in = detail::DropInMode::off}).drop_in.allocate(&data, 1, MemoryKind::device),
      Answer::pass_on);
  Program program({.drop_in = detail::DropInMode::fence});
  program.free(program.allocate(1));
  int fences = 0;
  program.drop_in.fence_if_asked([&] { ++fences; });
  const CaptureGuard guard;
  program.drop_in.fence_if_asked([&] { ++fences; });
  EXPECT_EQ(fences, 1);
}

TEST(DropInSettings, WithCachingOffLeaveNothingAtExit) {
  Program program({.caching = false});
  const std::array data{program.allocate(1), program.allocate(1)};
  program.use(data[0]);
  program.free(data[0]);
  program.drop_in.at_exit();
  program.free(data[1]);
  EXPECT_EQ(program.machine.slabs(), 0U);
}

}  // namespace
}  // namespace tether::sim
