// SPDX-License-Identifier: Apache-2.0
#include "memory/thread_caches.hpp"

#include <algorithm>
#include <atomic>

#include "memory/block.hpp"

namespace tether::detail {

std::uint8_t ThreadCaches::of_this_thread() noexcept {
  static std::atomic<std::size_t> threads{0};
  thread_local const auto index = static_cast<std::uint8_t>(threads++ % tuning::unshared_threads);
  return index;
}

ThreadCaches::Bin* ThreadCaches::Cache::find(std::size_t size) noexcept {
  const auto bin = std::ranges::find(bins, size, &Bin::size);
  return bin == bins.end() ? nullptr : &*bin;
}

bool ThreadCaches::Cache::flush(Arena& arena) noexcept {
  bool any = false;
  for (Bin& bin : bins) {
    any = any || !bin.blocks.empty();
    while (Object* block = bin.blocks.pop()) arena.give(static_cast<Block*>(block));
  }
  bins.clear();
  return any;
}

Block* ThreadCaches::take(std::size_t size) noexcept {
  if (size > tuning::largest_thread_cached_block) return nullptr;
  Cache& cache = m_caches[of_this_thread()];
  const std::lock_guard lock(cache.mutex);
  Bin* bin = cache.find(size);
  return bin == nullptr ? nullptr : static_cast<Block*>(bin->blocks.pop());
}

void ThreadCaches::give(Block* block, Arena& arena) noexcept {
  if (block->size() > tuning::largest_thread_cached_block) return arena.give(block);
  Cache& cache = m_caches[block->m_thread_cache];
  const std::lock_guard lock(cache.mutex);
  Bin* bin = cache.find(block->size());
  if (bin == nullptr) {
    if (cache.bins.size() == tuning::sizes_per_thread) cache.flush(arena);
    bin = &cache.bins.emplace_back(Bin{block->size(), {}});
  }
  bin->blocks.push_front(block);
}

bool ThreadCaches::flush(Arena& arena) noexcept {
  bool any = false;
  for (Cache& cache : m_caches) {
    const std::lock_guard lock(cache.mutex);
    any = cache.flush(arena) || any;
  }
  return any;
}

}  // namespace tether::detail
