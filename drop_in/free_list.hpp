// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <tuple>

#include "function.hpp"

namespace tether::drop_in {

enum Kind : unsigned { device = 1, pinned = 2, managed = 4 };

/// One allocation of the vendor's. It is never cut up, so IPC handles and foreign frees are right.
struct Block {
  /// The vendor gives a large block whole pages, and packs small blocks into shared pages.
  static constexpr std::size_t page = std::size_t{2} << 20U;
  /// The most memory that the block occupies, and the least that freeing it gives back.
  std::size_t most_bytes() const { return size <= page / 2 ? size : (size + page - 1) & -page; }
  std::size_t least_bytes() const { return size & -page; }

  /// A block is reused only for a request to the same function with the same flags.
  std::pair<Word, unsigned> recipe;
  Kind kind = device;
  std::size_t asked = 0, size = 0;
  Word address = 0;
  /// The vendor never repeats this number, so it shows when an address has been freed without us.
  Word buffer_id = 0;
  struct FreeList* list = nullptr;
  std::uint64_t freed_at = 0;  ///< By the clock of its list. Zero while the program holds it.
  bool reusable = true;
};

/// The freed blocks of one context: either its device memory, or its pinned and managed memory.
struct FreeList {
  void add(Block& block) {
    by_size[{block.recipe, block.size, ~block.freed_at}] = by_age[block.freed_at] = &block;
    cached_bytes += block.most_bytes();
    returnable_bytes += block.least_bytes();
  }
  void remove(Block& block) {
    by_size.erase({block.recipe, block.size, ~block.freed_at});
    by_age.erase(block.freed_at);
    cached_bytes -= block.most_bytes();
    returnable_bytes -= block.least_bytes();
  }
  /// The smallest block for `wanted` whose work has finished, and of those the one freed last.
  /// Each round skips the busy blocks of one size.
  Block* find(const Block& wanted, std::size_t largest) const {
    for (std::size_t size = wanted.asked;;) {
      const auto fit = by_size.lower_bound({wanted.recipe, size, ~finished_at});
      if (fit == by_size.end() || fit->second->recipe != wanted.recipe) return nullptr;
      if (size = fit->second->size; size > largest) return nullptr;
      if (fit->second->freed_at <= finished_at) return fit->second;
    }
  }
  Block& oldest() const { return *by_age.begin()->second; }
  bool has_unfinished_work() const { return by_age.upper_bound(finished_at) != by_age.end(); }

  Word context = 0;
  int device = 0;
  bool on_host = false, is_new = true;
  /// The most that may be cached, and what is left of that while the card is nearly full.
  std::size_t ceiling = 0, limit = 0;
  std::uint64_t next_limit_check = 0;
  std::size_t cached_bytes = 0, returnable_bytes = 0;
  std::size_t padding = 0;  ///< What held blocks have beyond the sizes that were asked.

  /// The clock counts the bytes freed. All work from before `finished_at` is known to have
  /// finished, and `mark` stands for all work from before `marked_at`.
  std::uint64_t clock = 0, finished_at = 0, marked_at = 0, free_count = 0;
  Word mark = 0;

  /// By recipe, size and the complement of `freed_at`, which puts the latest first.
  std::map<std::tuple<decltype(Block::recipe), std::size_t, std::uint64_t>, Block*> by_size{};
  std::map<std::uint64_t, Block*> by_age{};
};

}  // namespace tether::drop_in
