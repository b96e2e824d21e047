#include <algorithm>
#include <functional>
#include <iterator>
#include <tether/detail/pool_state.hpp>
#include <tether/detail/stream_cache.hpp>
#include <tether/detail/stream_state.hpp>

#include "base/late_errors.hpp"

namespace tether::detail {

StreamCache::~StreamCache() {
  // Only the shells of workspaces that were dropped after finalize are left.
  Chain dropped = m_inbox.take();
  while (const Object* block = dropped.pop()) delete block;
  for (const Block* block : m_blocks) delete block;
}

/// Only this stream used the block, so endless work on another need not hold it up.
void StreamCache::evict(Block* block) noexcept {
  if (m_stream.try_retain()) block->m_stream = Ref<StreamState>::adopt(&m_stream);
  block->make_pending();
}

void StreamCache::read_inbox() noexcept {
  Chain dropped = m_inbox.take();
  while (Object* object = dropped.pop()) {
    auto* block = static_cast<Block*>(object);
    if (block->m_generation != generation()) {
      block->make_pending();
      continue;
    }
    if (m_blocks.size() >= max_blocks) {
      evict(m_blocks.front());
      m_blocks.erase(m_blocks.begin());
    }
    m_blocks.push_back(block);
  }
}

Block* StreamCache::take(PoolState& pool, std::size_t size) {
  const LateErrors late;
  const std::lock_guard lock(m_mutex);
  read_inbox();
  if (pool.host_writable() && !m_blocks.empty() && !m_stream.idle()) {
    // The next user may write from the host, ahead of the stream.
    std::erase_if(m_blocks, [&](Block* block) {
      if (!block->pool().host_writable()) return false;
      evict(block);
      return true;
    });
  }
  const auto fit = std::find_if(m_blocks.rbegin(), m_blocks.rend(), [&](const Block* block) {
    return &block->pool() == &pool && block->size() >= size && block->size() - size <= size / 16;
  });
  if (fit == m_blocks.rend()) return nullptr;
  Block* block = *fit;
  m_blocks.erase(std::next(fit).base());
  return block;
}

void StreamCache::merge_neighbours(PoolState& pool) noexcept {
  std::ranges::sort(m_blocks, std::less<>{}, &Block::data);
  Block* left = nullptr;
  std::erase_if(m_blocks, [&](Block* right) {
    if (&right->pool() != &pool) return false;
    const std::uint64_t epoch = right->m_epoch;
    if (left == nullptr || !pool.arena().join(left, right)) {
      left = right;
      return false;
    }
    left->m_epoch = std::max(left->m_epoch, epoch);
    return true;
  });
}

Block* StreamCache::carve(PoolState& pool, std::size_t size) {
  if (pool.host_writable()) return nullptr;
  const std::lock_guard lock(m_mutex);
  read_inbox();
  merge_neighbours(pool);
  Block* best = nullptr;
  for (Block* block : m_blocks) {
    const bool fits = &block->pool() == &pool && block->size() >= size;
    if (fits && (best == nullptr || block->size() < best->size())) best = block;
  }
  if (best != nullptr && best->size() > size) {
    // The same work may still use the rest, so that stays with this stream.
    Block* rest = pool.arena().split(best, size);
    rest->m_lease = best->m_lease;
    rest->m_thread_cache = best->m_thread_cache;
    rest->m_epoch = best->m_epoch;
    m_blocks.push_back(rest);
  }
  std::erase(m_blocks, best);
  return best;
}

void StreamCache::release_finished(std::uint64_t epoch) noexcept {
  const std::lock_guard lock(m_mutex);
  read_inbox();
  std::erase_if(m_blocks, [&](Block* block) {
    if (block->m_epoch > epoch) return false;
    block->pool().give(block, false);
    return true;
  });
}

void StreamCache::evict_all() noexcept {
  const std::lock_guard lock(m_mutex);
  read_inbox();
  for (Block* block : m_blocks) evict(block);
  m_blocks.clear();
}

void StreamCache::abandon() noexcept {
  evict_all();
  ++m_generation;
  evict_all();  // what other threads dropped meanwhile
}

std::size_t StreamCache::bytes(const PoolState* pool) noexcept {
  const std::lock_guard lock(m_mutex);
  read_inbox();
  std::size_t total = 0;
  for (const Block* block : m_blocks) {
    if (pool == nullptr || &block->pool() == pool) total += block->size();
  }
  return total;
}

}  // namespace tether::detail
