// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "vendor.hpp"

namespace tether::drop_in {

struct FreeList;

/// One allocation of the vendor's. It is never cut up, so IPC handles and foreign frees are right.
struct Block {
  /// The vendor's page. It gives a large block whole pages, and packs small blocks into shared
  /// ones.
  static constexpr std::size_t page = std::size_t{2} << 20U;

  /// The most memory that the block occupies, and the least that freeing it gives back.
  std::size_t most_bytes() const { return size <= page / 2 ? size : least_bytes(size + page - 1); }
  static std::size_t least_bytes(std::size_t size) { return size / page * page; }

  /// A block is reused only for a request to the same function with the same flags.
  using Recipe = std::pair<Word, unsigned>;

  FreeList* list = nullptr;
  Recipe recipe;
  Kind kind = Kind::device;
  std::size_t size = 0;
  Word address = 0;
  /// The vendor never repeats this number, so it shows when an address has been freed without us.
  Word buffer_id = 0;
  std::size_t asked = 0;
  std::uint64_t freed_at = 0;
  bool held = true;
  bool reusable = true;
};

/// The freed blocks of one context: either its device memory, or its pinned and managed memory.
/// A block is *ready* once all work from before its free has finished, and *pending* until then.
struct FreeList {
  /// Pending blocks that one mark covers. The newest batch has no mark until it is closed.
  struct Batch {
    std::vector<Block*> blocks;
    std::size_t bytes = 0;
    Word mark = 0;
  };

  void add_ready(Block& block) {
    block.freed_at = ++clock;
    by_size.emplace(key(block), &block);
    by_age.emplace(block.freed_at, &block);
  }
  Block* remove_ready(Block& block) {
    by_size.erase(key(block));
    by_age.erase(block.freed_at);
    return &block;
  }
  /// The smallest ready block in the range, and of those the one that was freed last.
  Block* take(const Block::Recipe& recipe, std::size_t least, std::size_t most) {
    const auto fit = by_size.lower_bound({recipe, least, 0});
    if (fit == by_size.end() || fit->second->recipe != recipe || fit->second->size > most)
      return nullptr;
    return remove_ready(*fit->second);
  }

  /// Gives the open batch a mark, if the vendor has marks. The context must be current.
  void close_batch(Vendor& vendor) {
    if (open.blocks.empty()) return;
    open.mark = vendor.record_mark();
    if (open.mark != 0) closed.push_back(std::exchange(open, {}));
  }
  Batch take_oldest_batch() {
    Batch batch = std::exchange(closed.empty() ? open : closed.front(), {});
    if (!closed.empty()) closed.pop_front();
    return batch;
  }
  /// Makes ready the blocks of a batch whose work has finished.
  void finish(Vendor& vendor, const Batch& batch) {
    if (batch.mark != 0) vendor.destroy_mark(batch.mark);
    for (Block* block : batch.blocks) add_ready(*block);
    pending_bytes -= batch.bytes;
  }

  using Key = std::tuple<Block::Recipe, std::size_t, std::uint64_t>;
  static Key key(const Block& block) { return {block.recipe, block.size, ~block.freed_at}; }

  Context context;
  bool on_host = false;
  /// The most that may be cached, and what is left of that while the card is nearly full.
  std::size_t ceiling = 0, limit = 0;
  std::uint64_t limit_checked_at = 0;

  std::size_t block_count = 0;       ///< Held, pending and ready.
  std::size_t cached_bytes = 0;      ///< Pending and ready.
  std::size_t pending_bytes = 0;     ///< A part of cached_bytes.
  std::size_t returnable_bytes = 0;  ///< What freeing the cached blocks is sure to give back.
  std::size_t padding = 0;           ///< What held blocks have beyond the sizes that were asked.

  std::uint64_t clock = 0;
  std::map<Key, Block*> by_size;
  std::map<std::uint64_t, Block*> by_age;
  std::deque<Batch> closed;
  Batch open;
};

}  // namespace tether::drop_in
