// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <tuple>

#include "function.hpp"

namespace tether::drop_in {

enum Kind : unsigned { device = 1, pinned = 2, managed = 4 };

/// A block is reused only for a request to the same function with the same flags.
struct Recipe {
  auto operator<=>(const Recipe&) const = default;

  const Function* function = nullptr;
  unsigned flags = 0;
};

/// One allocation of the vendor's. It is never cut up, so IPC handles and foreign frees are right.
struct Block {
  /// The vendor gives a large block whole pages, and packs small blocks into shared pages.
  static constexpr std::size_t page = std::size_t{2} << 20U;
  /// The most memory that the block occupies.
  std::size_t most_bytes() const {
    return size <= page / 2 ? size : (size + page - 1) / page * page;
  }
  /// The least memory that freeing the block gives back.
  std::size_t least_bytes() const { return size / page * page; }
  std::size_t padding() const { return size - asked; }
  bool is_cached() const { return freed_at != 0; }

  Recipe recipe;
  Kind kind = device;
  std::size_t asked = 0;  ///< The bytes that the program asked for.
  std::size_t size = 0;   ///< The bytes that the vendor allocated.
  Word address = 0;
  /// The vendor never repeats this number, so it shows when an address has been freed without us.
  Word buffer_id = 0;
  struct FreeList* list = nullptr;
  std::uint64_t freed_at = 0;  ///< By the clock of its list. Zero while the program holds it.
  bool reusable = true;
};

/// The freed blocks of one context: either its device memory, or its pinned and managed memory.
struct FreeList {
  /// Orders by recipe and then by size. Among equal blocks, the one freed last comes first.
  using Key = std::tuple<Recipe, std::size_t, std::uint64_t>;
  static Key key(const Recipe& recipe, std::size_t size, std::uint64_t freed_at) {
    return {recipe, size, ~freed_at};
  }

  void add(Block& block) {
    by_size[key(block.recipe, block.size, block.freed_at)] = &block;
    by_age[block.freed_at] = &block;
    cached_bytes += block.most_bytes();
    returnable_bytes += block.least_bytes();
  }

  void remove(Block& block) {
    by_size.erase(key(block.recipe, block.size, block.freed_at));
    by_age.erase(block.freed_at);
    cached_bytes -= block.most_bytes();
    returnable_bytes -= block.least_bytes();
  }

  /// The smallest block for `wanted` whose work has finished, and of those the one freed last.
  Block* find(const Block& wanted, std::size_t largest) const {
    std::size_t size = wanted.asked;
    while (true) {
      const auto fit = by_size.lower_bound(key(wanted.recipe, size, finished_at));
      if (fit == by_size.end()) return nullptr;
      Block* const block = fit->second;
      if (block->recipe != wanted.recipe || block->size > largest) return nullptr;
      if (block->freed_at <= finished_at) return block;
      size = block->size;  // the next round skips the busy blocks of this size
    }
  }

  Block& oldest() const { return *by_age.begin()->second; }
  bool has_unfinished_work() const { return by_age.upper_bound(finished_at) != by_age.end(); }

  Word context = 0;
  int device = 0;
  bool on_host = false;
  bool is_new = true;  ///< Until its first allocation.

  std::size_t ceiling = 0;  ///< The most that may be cached.
  std::size_t limit = 0;    ///< What is left of the ceiling while the card is nearly full.
  std::uint64_t next_limit_check = 0;
  std::size_t cached_bytes = 0;
  std::size_t returnable_bytes = 0;
  std::size_t padding = 0;  ///< What held blocks have beyond the sizes that were asked.

  std::uint64_t free_count = 0;
  std::uint64_t clock = 0;        ///< Counts the bytes freed.
  std::uint64_t finished_at = 0;  ///< All work from before this time is known to have finished.
  std::uint64_t marked_at = 0;    ///< `mark` stands for all work from before this time.
  Word mark = 0;

  std::map<Key, Block*> by_size{};
  std::map<std::uint64_t, Block*> by_age{};
};

}  // namespace tether::drop_in
