// SPDX-License-Identifier: Apache-2.0
// The decisions that need no device: the pool's policy, and the host's pacing and memory limit.

#include "memory/policy.hpp"

#include <filesystem>
#include <fstream>

#include "../../backends/host/memory_limit.hpp"
#include "../support/fixture.hpp"
#include "device/driver.hpp"

namespace tether::test {
namespace {

using detail::PoolCounts;
using detail::PoolLimits;
using detail::PoolStep;

TEST(PoolPolicy, FollowsItsTable) {
  struct Row {
    const char* situation;
    PoolLimits limits;
    PoolCounts counts;
    PoolStep step;
  };
  // With a peak use of 100, the bound is 250.
  const PoolLimits plain{.max_pending = 50};
  const PoolLimits hard{.max_pending = 50, .hard_pending_limit = true};
  const PoolLimits keeping{.max_pending = 50, .keep_slabs = true};
  const PoolLimits quick{.max_pending = 50, .frees_wait = false};
  const PoolLimits small{.max_bytes = 200, .max_pending = 50, .keep_slabs = true};
  const std::vector<Row> table{
      {"up to the bound", plain, {.reserved = 200, .pending = 90}, PoolStep::grow},
      {"one byte over", plain, {.reserved = 201, .pending = 90}, PoolStep::wait},
      {"all three",
       plain,
       {.reserved = 250, .pending = 1, .evictable = 1, .empty = 90},
       PoolStep::wait},
      {"cached", plain, {.reserved = 250, .evictable = 1, .empty = 90}, PoolStep::evict},
      {"only empty slabs", plain, {.reserved = 250, .empty = 90}, PoolStep::return_slabs},
      {"fragmented", plain, {.reserved = 250}, PoolStep::exceed_bound},
      {"timed out",
       plain,
       {.reserved = 250, .pending = 90, .timed_out = true},
       PoolStep::exceed_bound},
      {"free returns",
       quick,
       {.reserved = 250, .pending = 90, .empty = 50},
       PoolStep::return_slabs},
      {"too few free returns",
       quick,
       {.reserved = 250, .pending = 90, .empty = 49},
       PoolStep::wait},
      {"slabs are kept", keeping, {.reserved = 250, .empty = 90}, PoolStep::exceed_bound},
      {"below a hard limit", hard, {.reserved = 100, .pending = 49}, PoolStep::grow},
      {"at a hard limit",
       hard,
       {.reserved = 100, .pending = 50, .timed_out = true},
       PoolStep::wait},
      {"a hard limit of 0", {.hard_pending_limit = true}, {}, PoolStep::grow},
      {"no limit", {.max_pending = SIZE_MAX}, {.reserved = 9999, .pending = 90}, PoolStep::grow},
      {"up to max_bytes", small, {.reserved = 150}, PoolStep::grow},
      {"full", small, {.reserved = 151, .pending = 1, .timed_out = true}, PoolStep::wait},
      {"full of kept slabs", small, {.reserved = 151, .empty = 1}, PoolStep::return_slabs},
      {"refused", plain, {.upstream_refused = true}, PoolStep::release_everything},
      {"refused again",
       plain,
       {.upstream_refused = true, .released_everything = true},
       PoolStep::fail}};
  for (Row row : table) {
    row.counts.slab = 50;
    row.counts.peak_use = 100;
    EXPECT_EQ(next_step(row.limits, row.counts), row.step) << row.situation;
  }
}

TEST(PoolPolicy, GivesHeadroomOnlyToTemporariesAndOnlyWithinTheSlack) {
  EXPECT_EQ(detail::new_slab(KiB, 0, 0), 2 * MiB);
  EXPECT_EQ(detail::new_slab(257 * MiB, 0, SIZE_MAX), 258 * MiB);
  EXPECT_EQ(detail::new_slab(257 * MiB, 256 * MiB, SIZE_MAX), 320 * MiB);
  EXPECT_EQ(detail::new_slab(257 * MiB, 256 * MiB, MiB), 258 * MiB);
  EXPECT_EQ(detail::new_slab(257 * MiB, 256 * MiB, 0), 257 * MiB);
}

class HostPace : public BackendTest<Host> {};

TEST_F(HostPace, HoldsACallerBackOnlyForItsOwnWorkAndNotForEver) {
  using namespace std::chrono_literals;
  const auto driver = Host::make_driver();
  const auto parts = partition<Host>(2);
  const Gate endless(api, parts[0].native());
  EXPECT_TRUE(driver->worth_pacing({0, parts[0].native()}, 8 * MiB, 1ms));
  EXPECT_FALSE(driver->worth_pacing({0, parts[0].native()}, 8 * MiB, 1s));
  EXPECT_FALSE(driver->worth_pacing({0, parts[1].native()}, 8 * MiB, 1ms));
  EXPECT_EQ(driver->run_ahead(8 * MiB, 1), 16 * MiB);
}

TEST(HostMemory, IsLimitedByTheLeastControlGroup) {
  const std::filesystem::path root = testing::TempDir() + "tether_" + std::to_string(getpid());
  const auto write = [&](const char* name, const char* text) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  EXPECT_EQ(host::control_group_limit(root), SIZE_MAX);
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/memory.max", "4096\n");
  EXPECT_EQ(host::control_group_limit(root), 4096U);
  // In a container, version 1 names a group that the container sees as its root.
  write("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/1\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1024\n");
  EXPECT_EQ(host::control_group_limit(root), 1024U);
  remove_all(root);
}

}  // namespace
}  // namespace tether::test
