// SPDX-License-Identifier: Apache-2.0
// The pool's promises: bounded memory, no false refusals, no hidden waits.

#include <numeric>
#include <random>

#include "../support/traces.hpp"
#include "fixture.hpp"

namespace tether::sim {
namespace {

/// The fences that Kokkos Tools see under one label.
class Waits {
 public:
  explicit Waits(const char* label) {
    s_label = label, s_count = 0;
    Kokkos::Tools::Experimental::set_begin_fence_callback(
        [](const char* seen, std::uint32_t, std::uint64_t*) {
          s_count += s_label == seen ? 1 : 0;
        });
  }
  ~Waits() { Kokkos::Tools::Experimental::set_callbacks({}); }
  static int count() { return s_count; }

 private:
  static inline std::string_view s_label;
  static inline int s_count = 0;
};

/// Plays a trace with work on every block. The seed also chooses Views or workspaces, the kind of
/// memory, and whether the device is ever idle.
template <class Check>
void play_trace(Simulation& sim, std::string_view shape, unsigned seed, const Check& check) {
  const bool never_idle = seed % 2 == 1;
  const auto pool = seed % 5 == 4 ? Pool<Sim>::create({.pinned = true}) : Pool<Sim>{};
  const std::array instances{Instance<Sim>::create({}, pool), Instance<Sim>::create({}, pool)};
  std::array<std::pair<Workspace<Sim>, detail::Ref<detail::BlockBase>>, test::trace_slots> slots;
  std::size_t count = 0;
  for (const auto [slot, bytes] : test::make_trace(shape, seed)) {
    auto& [workspace, view] = slots[slot] = {};
    if (bytes == 0) continue;
    const Instance<Sim>& instance = instances[slot % 2];
    if (never_idle && sim.machine.find(nullptr, 0)->queue.empty()) sim.keep_busy();
    if ((seed / 2 + (seed % 8 < 4 ? 0 : slot)) % 2 == 0) {
      view = Simulation::view(instance, bytes);
    } else {
      workspace = instance.workspace(bytes);
    }
    sim.launch(instance, Range::of(view ? view->data() : workspace.data(), bytes));
    std::size_t held = 0;
    for (const auto& [a, b] : slots) held += b ? b->bytes_asked() : a.valid() ? a.size_bytes() : 0;
    // A dropped workspace is still in use until its own stream has finished with it.
    check(held, view ? 0 : bytes, slot % 2);
    if (++count % 4 == 0) sim.machine.finish(sim.machine.all_work(0));
  }
}

TEST(Model, ReservedMemoryStaysWithinItsBound) {
  for (const std::string_view shape : test::trace_shapes) {
    for (unsigned seed = 0; seed < 16; ++seed) {
      Simulation sim;
      sim.machine.capacity = 80 * GiB;
      std::size_t peak = 0;
      std::array<std::size_t, 2> largest_workspace{};
      play_trace(sim, shape, seed, [&](std::size_t held, std::size_t workspace, std::size_t on) {
        largest_workspace[on] = std::max(largest_workspace[on], workspace);
        peak = std::max(peak, held + largest_workspace[1 - on]);
        if (testing::Test::HasFailure()) return;
        EXPECT_LE(sim.machine.used(0), (2 * peak) + (256 * MiB)) << shape << ", seed " << seed;
      });
    }
  }
}

TEST(Model, NothingIsRefusedThatTheDeviceHasRoomFor) {
  for (const std::string_view shape : test::trace_shapes) {
    for (unsigned seed = 0; seed < 16; ++seed) {
      std::array<std::size_t, test::trace_slots> held{};
      std::size_t most = 0;
      for (const auto [slot, bytes] : test::make_trace(shape, seed)) {
        held[slot] = (bytes + 2 * MiB - 1) / (2 * MiB) * (2 * MiB);  // as the driver rounds
        most = std::max(most, std::accumulate(held.begin(), held.end(), std::size_t{0}));
      }
      Simulation sim;
      sim.machine.capacity = most + (most / 31);  // large slabs may have 1/32 as slack
      EXPECT_NO_THROW(play_trace(sim, shape, seed, [](auto...) {})) << shape << ", seed " << seed;
    }
  }
}

class Policy : public SimTest {
 protected:
  Policy() { machine.capacity = 80 * GiB; }

  void temporary(const Instance<Sim>& instance, std::size_t bytes) {
    launch(instance, Range::of(view(instance, bytes)->data(), bytes));
  }
};

TEST_F(Policy, AGrowingTemporaryWaitsOnceForEachSizeClass) {
  const auto instance =
      Instance<Sim>::create({}, Pool<Sim>::create({.max_cached_bytes = 80 * GiB}));
  const Waits waits("Tether::return_slabs");
  double bytes = 256 * MiB;
  for (int step = 0; step < 280; ++step, bytes *= 1.01) {
    const Points earlier = machine.all_work(0);
    keep_busy();
    machine.finish(earlier);
    temporary(instance, static_cast<std::size_t>(bytes));
    instance.fence();
  }
  EXPECT_LE(stats().peak_bytes_reserved, (2 * bytes) + (256 * MiB));
  EXPECT_GT(Waits::count(), 0);
  EXPECT_LE(Waits::count(), std::log(bytes / (256 * MiB)) / std::log(1.18));
}

TEST_F(Policy, ASteadyLoopEndsItsDriverCalls) {
  const auto instance = Instance<Sim>::create();
  const auto round = [&] {
    for (const std::size_t size : {900, 100, 500, 30, 700}) {
      view(instance, size * MiB);
      instance.fence();
    }
  };
  for (int i = 0; i < 4; ++i) round();
  const long before = Ledger::current.slab_calls;
  for (int i = 0; i < 10; ++i) round();
  EXPECT_EQ(Ledger::current.slab_calls, before);
  EXPECT_LE(stats().peak_bytes_reserved, (1800 + 256) * MiB);
}

TEST_F(Policy, ALoopOneStepAheadOfItsWorkStopsGrowing) {
  const auto instance = Instance<Sim>::create();
  Point previous = keep_busy();
  const auto steps = [&](int count) {
    while (count-- > 0) {
      const auto block = view(instance, 2 * MiB);
      machine.finish({std::exchange(previous, launch(instance, Range::of(block->data(), MiB)))});
    }
  };
  steps(200);
  const long before = Ledger::current.slab_calls;
  steps(1000);
  EXPECT_EQ(Ledger::current.slab_calls, before);
}

TEST_F(Policy, OnADriverPoolGrowthNeverWaits) {
  const auto instance = Instance<Sim>::create({}, Pool<Sim>(NativePool<Sim>::create()));
  const Point busy = keep_busy();
  busy.stream->endless = true;
  double bytes = 256 * MiB;
  for (int step = 0; step < 140; ++step, bytes *= 1.01) {
    launch(instance, Range{});  // so that no other stream may use the workspace
    launch(instance, instance.workspace(static_cast<std::size_t>(bytes)));
    instance.fence();
  }
  EXPECT_FALSE(busy.done());
  EXPECT_LE(stats().peak_bytes_reserved, (2 * bytes) + (256 * MiB));
}

TEST_F(Policy, ASmallBlockKeepsNoLargeSlab) {
  const auto instance = Instance<Sim>::create();
  view(instance, 15 * GiB);
  instance.fence();
  const std::array held{view(instance, KiB), view(instance, 4 * MiB)};
  release_unused();
  EXPECT_EQ(stats().bytes_reserved, 6 * MiB);
}

TEST_F(Policy, ASizeThatComesBackKeepsNoFarLargerSlab) {
  const auto instance =
      Instance<Sim>::create({}, Pool<Sim>::create({.max_cached_bytes = 80 * GiB}));
  for (const std::size_t size : {30, 45}) {
    instance.workspace(size * GiB);
    instance.fence();
  }
  const auto held = instance.workspace(30 * GiB);
  EXPECT_NO_THROW(instance.workspace(40 * GiB));
}

TEST_F(Policy, ANewBlockDoesNotCountAsUnused) {
  const auto instance = Instance<Sim>::create({}, Pool<Sim>::create({.max_cached_bytes = 4 * GiB}));
  const auto resident = instance.workspace(20 * GiB);
  instance.workspace(3 * GiB);
  instance.fence();
  const auto larger = instance.workspace(5 * GiB);
  EXPECT_EQ(stats().bytes_reserved, 28 * GiB);
}

TEST_F(Policy, UnusedMemoryAboveMaxCachedBytesGoesBackUnlessSlabsAreKept) {
  const auto reserved_after = [&](const Pool<Sim>& pool, std::size_t bytes) {
    const auto instance = Instance<Sim>::create({}, pool);
    temporary(instance, bytes);
    instance.workspace(bytes);
    instance.fence();
    instance.fence();
    return instance.pool().stats().bytes_reserved;
  };
  EXPECT_EQ(reserved_after({}, 30 * GiB), 0U);
  EXPECT_GE(reserved_after({}, GiB), GiB);
  EXPECT_EQ(reserved_after(Pool<Sim>::create({.max_cached_bytes = MiB}), GiB), 0U);
  EXPECT_GE(reserved_after(Pool<Sim>::create({.max_cached_bytes = MiB, .keep_slabs = true}), GiB),
            GiB);
}

TEST_F(Policy, CachedMemoryMakesRoomForNativeObjects) {
  machine.capacity = GiB;
  const auto instance = Instance<Sim>::create({}, Pool<Sim>::create({.keep_slabs = true}));
  view(instance, GiB);
  EXPECT_EQ(partition<Sim>(8).size(), 8U);
}

TEST_F(Policy, TheBoundStopsAHostThatRunsAheadOfItsOwnWork) {
  const auto instance = Instance<Sim>::create();
  for (int step = 0; step < 200; ++step) temporary(instance, 32 * MiB);
  EXPECT_LE(stats().peak_bytes_reserved, 320 * MiB);
}

TEST_F(Policy, TheBoundHoldsOnManyInstancesBesideAStreamThatIsNeverIdle) {
  const auto instances = partition<Sim>(40);
  std::mt19937 random(1);
  for (std::size_t step = 0; step < 600; ++step) {
    if (machine.find(nullptr, 0)->queue.empty()) keep_busy();
    const Instance<Sim>& instance = instances[step % instances.size()];
    const std::size_t bytes = (32 + (random() % 224)) * MiB;
    if (step % 200 < 100) {
      temporary(instance, bytes);
    } else {
      launch(instance, instance.workspace(bytes));
      instance.fence();
    }
  }
  EXPECT_LE(stats().peak_bytes_reserved, 768 * MiB);
}

TEST_F(Policy, AStreamThatKeepsUpIsRarelyAskedButItsWorkIsNoticedLater) {
  const auto instance = Instance<Sim>::create();
  instance.fence();
  for (int step = 0; step < 1000; ++step) {
    launch(instance, instance.workspace(4096));
    machine.finish(machine.all_work(0));
  }
  EXPECT_LT(Ledger::current.stream_queries, 100);

  for (int step = 0; step < 200; ++step) launch(instance, instance.workspace(4096));
  const void* const data = instance.workspace(4096).data();
  EXPECT_EQ(instance.workspace(4096).data(), data);
}

TEST_F(Policy, WorkspacesOfBusyStreamsCountAsUse) {
  const Waits waits("Tether::wait_at_cap");
  const auto instances = partition<Sim>(8);
  for (const auto& instance : instances) launch(instance, instance.workspace(GiB));
  EXPECT_EQ(Waits::count(), 0);
  EXPECT_EQ(stats().bytes_reserved, 8 * GiB);
}

TEST_F(Policy, BesideEndlessWorkThePoolReportsItsWaitAndGrows) {
  const auto instance = Instance<Sim>::create();
  const Point busy = keep_busy();
  busy.stream->endless = true;
  for (int step = 0; step < 5; ++step) temporary(instance, GiB);
  busy.stream->endless = false;
  EXPECT_EQ(stats().peak_bytes_reserved, 5 * GiB);
  const std::vector<std::string> errors = sandbox.take_errors();
  ASSERT_EQ(errors.size(), 1U);
  EXPECT_MENTIONS(errors[0], "still waiting after 5 s: Tether::wait_at_cap");
}

TEST_F(Policy, SmallBlocksNeverKeepAFullPoolFromServingALargeOne) {
  const auto instance = Instance<Sim>::create({}, Pool<Sim>::create({.max_bytes = GiB}));
  std::vector<detail::Ref<detail::BlockBase>> kept;
  for (int step = 0; step < 6; ++step) {
    EXPECT_NO_THROW(view(instance, 614 * MiB));
    std::vector<detail::Ref<detail::BlockBase>> small(2456);
    for (auto& block : small) block = view(instance, MiB / 4);
    kept.push_back(small.back());
  }
}

TEST_F(Policy, AWaitThatLooksLikeAHangIsReportedWithItsCause) {
  const auto instance = Instance<Sim>::create({}, Pool<Sim>::create({.max_pending_bytes = MiB}));
  const Point busy = keep_busy();
  busy.stream->endless = true;
  std::string heard;
  set_error_handler(
      [&](const Error& error) { heard = error.what(), busy.stream->endless = false; });
  for (int step = 0; step < 2; ++step) temporary(instance, MiB);
  EXPECT_MENTIONS(heard, "still waiting after 5 s: Tether::wait_at_cap");
  EXPECT_MENTIONS(heard, "OrderedSpace");
}

TEST_F(Policy, UnderAGuardTheBoundHoldsWhereItCanAndTheErrorNamesTheGuard) {
  machine.capacity = 4 * GiB;
  const auto instance = Instance<Sim>::create();
  const CaptureGuard guard;
  for (int step = 0; step < 100; ++step) {
    const auto data = instance.workspace(256 * MiB);
    data.used_on(instance);
    launch(instance, data);
  }
  EXPECT_LE(stats().peak_bytes_reserved, 768 * MiB);
  EXPECT_ERROR(while (true) temporary(instance, 256 * MiB), "CaptureGuard");
}

TEST(PoolSettings, ShapeTheDefaultPools) {
  Simulation sim(
      {.max_bytes = {{50, true}}, .max_pending_bytes = {{256 * MiB}}, .driver_upstream = true});
  sim.machine.capacity = 8 * GiB;
  const auto instance = Instance<Sim>::create();
  EXPECT_ERROR(instance.workspace(5 * GiB), "max_bytes");
  for (int step = 0; step < 4; ++step) {
    sim.keep_busy();
    Simulation::view(instance, 256 * MiB);
  }
  EXPECT_EQ(stats().peak_bytes_reserved, 256 * MiB);
  EXPECT_EQ(sim.machine.slabs(nullptr), 0U);  // all are the driver pool's
}

}  // namespace
}  // namespace tether::sim
