#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <set>
#include <tether/detail/block.hpp>
#include <tuple>
#include <unordered_set>
#include <utility>
#include <vector>

namespace tether::detail {

/// Best-fit splitting and merging of a pool's slabs. It knows nothing of streams: all free
/// memory here is safe for anyone.
class Arena {
 public:
  /// Returns null if no free block is large enough.
  Block* take(std::size_t size);
  /// Adds a slab, and takes `size` bytes from its start.
  Block* add(PoolState& pool, void* slab, std::size_t slab_size, std::size_t size);
  void give(Block* block) noexcept;

  /// Shortens a taken block to `size`, and returns the rest, also taken.
  Block* split(Block* block, std::size_t size);
  /// Extends a taken block over `right` and deletes that, if they are neighbours in one slab.
  bool join(Block* left, Block* right) noexcept;

  /// Forgets the slab that a taken block fills, and deletes the block.
  void remove_slab(Block* block) noexcept;
  /// Forgets the slabs that are wholly free, and returns them.
  std::vector<void*> remove_free_slabs();
  /// Forgets all slabs. Blocks that are still taken are deleted when they come back.
  void close() noexcept;

  /// Calls `visit` on each taken block, under the lock.
  void for_each_taken(const std::function<void(Block&)>& visit);
  std::mutex& mutex() noexcept { return m_mutex; }

 private:
  /// Whole slabs come last, so that they stay whole for large requests and can be returned.
  struct ByFit {
    using is_transparent = void;
    using Key = std::tuple<bool, std::size_t, const std::byte*>;
    static Key key(const Block* block) noexcept {
      return {block->m_left == nullptr && block->m_right == nullptr, block->m_size, block->m_data};
    }
    bool operator()(const Block* a, const Block* b) const noexcept { return key(a) < key(b); }
    bool operator()(const Block* a, const Key& b) const noexcept { return key(a) < b; }
  };

  static Block* cut(Block* block, std::size_t size);
  static void absorb_right(Block* block) noexcept;
  Block* keep_front(Block* block, std::size_t size);
  void insert_free(Block* block);

  std::mutex m_mutex;
  std::set<Block*, ByFit> m_free;
  std::unordered_set<Block*> m_slabs;  // the first block of each
  bool m_closed = false;
};

}  // namespace tether::detail
