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
  /// Slabs up to this size hold many blocks; a larger one was made for a single request.
  static constexpr std::size_t shared_slab_size = std::size_t{32} << 20U;

  /// Returns null if no free block is large enough. With `snug`, it leaves out the slabs that
  /// are several times too large, which the block would keep from being returned.
  Block* take(std::size_t size, bool snug);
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
  /// Shared slabs come first, and whole ones last, so that large ones stay whole.
  struct ByFit {
    using is_transparent = void;
    using Key = std::tuple<int, std::size_t, const std::byte*>;
    static constexpr int ranks = 3;
    static int rank(const Block* block) noexcept {
      if (block->m_slab_size <= shared_slab_size) return 0;
      return block->m_size < block->m_slab_size ? 1 : 2;
    }
    static Key key(const Block* block) noexcept {
      return {rank(block), block->m_size, block->m_data};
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
