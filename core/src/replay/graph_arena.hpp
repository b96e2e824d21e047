// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "memory/block.hpp"

namespace tether::detail {

/// The blocks that a graph's function allocates. A stream-ordered block that the function has
/// released serves its stream again, as soon as the order of the recorded work allows.
///
/// The streams of the capture are its *members*, and are numbered in the order in which they join.
class GraphArena {
 public:
  /// For each member, the time of its latest event that some point of the graph comes after.
  using Times = std::vector<std::uint64_t>;

  /// With a `member`, only that member's work uses the block, unless it hands the block over.
  void add(const Ref<Block>& block, std::optional<std::size_t> member);
  /// Another stream uses the block: that of `member`, or one whose order the arena cannot follow.
  void share(const Block& block, std::optional<std::size_t> member);
  /// A released block of `member` with at least `bytes`, or null.
  Ref<Block> reuse(std::size_t member, const PoolState& pool, std::size_t bytes);

  bool owns(const BlockBase& block) const noexcept { return m_blocks.contains(&block); }
  std::vector<Ref<Block>> blocks() const;
  /// For work that runs at once: gives the released blocks back to their pools.
  void return_released();

  // The order of the recorded work.

  void add_member() { m_members.emplace_back(); }
  void note_work(std::size_t member) noexcept { m_members[member].followed = false; }
  /// Returns what waiting for the new event comes after.
  Times note_event(std::size_t member);
  void note_wait(std::size_t member, std::size_t source, const Times& event);
  /// All later work comes after all earlier work.
  void note_barrier();

 private:
  struct Lease {
    Block* block = nullptr;
    std::size_t member = 0;
    /// Other members may use the block too.
    bool handed_over = false;
  };

  /// A block that was handed over, and then released at `time`, when the capture had `members`.
  struct Waiting {
    Block* block = nullptr;
    std::uint64_t time = 0;
    std::size_t members = 0;
  };

  struct Member {
    Times comes_after;
    /// Another member has waited for it since its last work; see SyncCounts::note_follower.
    bool followed = false;
    std::deque<Waiting> waiting;
    std::multimap<std::pair<const PoolState*, std::size_t>, Block*> free;  // by pool and size
  };

  void find_released();
  bool comes_after_all(std::size_t member, const Waiting& waiting) const noexcept;
  void make_free(std::size_t member, Block& block);

  std::unordered_map<const BlockBase*, Ref<Block>> m_blocks;
  std::vector<Lease> m_leases;
  std::vector<Member> m_members;
  std::uint64_t m_time = 0;  // counts events
};

}  // namespace tether::detail
