#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <tether/detail/block.hpp>
#include <tether/detail/chain.hpp>
#include <vector>

namespace tether::detail {

/// The dropped workspaces of one stream. Their work may be in flight, so only that stream may
/// take them, until a mark shows that it has finished.
class StreamCache {
 public:
  explicit StreamCache(StreamState& stream) noexcept : m_stream(stream) {}
  StreamCache(const StreamCache&) = delete;
  StreamCache& operator=(const StreamCache&) = delete;
  ~StreamCache();

  /// Workspaces of an earlier generation may have moved to another stream.
  std::uint32_t generation() const noexcept { return m_generation.load(); }
  /// Lock-free, since a drop calls it.
  void put(Block* block) noexcept { m_inbox.push(block); }

  /// Returns a block of about `size`, or null.
  Block* take(PoolState& pool, std::size_t size);
  /// Merges neighbours and splits the best fit; the rest stays here.
  Block* carve(PoolState& pool, std::size_t size);

  /// Returns to their pools the blocks that mark `epoch` covers.
  void release_finished(std::uint64_t epoch) noexcept;
  /// Queues every block for collection.
  void evict_all() noexcept;
  /// The same, and starts a new generation.
  void abandon() noexcept;
  /// The bytes of one pool, or with null of all.
  std::size_t bytes(const PoolState* pool) noexcept;

 private:
  static constexpr std::size_t max_blocks = 32;

  void read_inbox() noexcept;
  void evict(Block* block) noexcept;
  void merge_neighbours(PoolState& pool) noexcept;

  StreamState& m_stream;
  Inbox m_inbox;
  std::atomic<std::uint32_t> m_generation{0};
  std::mutex m_mutex;
  std::vector<Block*> m_blocks;  // oldest first
};

}  // namespace tether::detail
