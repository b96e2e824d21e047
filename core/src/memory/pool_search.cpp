// Finds the memory for a request, from the cheapest place to the dearest.

#include <algorithm>
#include <tether/detail/handle.hpp>
#include <tether/detail/pool_state.hpp>
#include <tether/error.hpp>

#include "runtime/runtime.hpp"

namespace tether::detail {
namespace {

constexpr std::size_t largest_request = std::size_t{1} << 47U;  // no address space holds more
constexpr std::size_t slab_granularity = std::size_t{2} << 20U;
constexpr std::chrono::microseconds time_of_growing{100};  // what the driver takes for a slab

constexpr std::size_t round_up(std::size_t size, std::size_t unit) noexcept {
  return (size + unit - 1) / unit * unit;
}

bool wasteful(const PoolStats& pool) noexcept {
  return pool.bytes_reserved > pool.bytes_in_use + pool.bytes_pending + Arena::shared_slab_size;
}

}  // namespace

Block* PoolState::take(const Request& request) {
  if (request.bytes > largest_request) {
    refuse(request, "no memory is that large. Check the size for an overflow or a negative count");
  }
  const std::size_t size = round_up(std::max<std::size_t>(request.bytes, 1), block_alignment);
  if (request.stream != nullptr) {
    if (Block* block = request.stream->cache().take(*this, size)) return block;
  }
  Block* block = m_thread_caches.take(size);
  if (block != nullptr) return lease(block, request);

  const Ref self(*this);  // for require_usable()
  block = take_free_or_collect(request, size);
  if (block == nullptr && request.stream != nullptr && !m_fragmented) {
    if (Block* carved = request.stream->cache().carve(*this, size)) return carved;
  }
  return lease(block != nullptr ? block : take_or_grow(request, size), request);
}

/// A destructor that collection has just run may have called finalize.
void PoolState::require_usable() const {
  if (!usable()) fail_finalized("tether::Pool");
}

Block* PoolState::take_free(std::size_t size) {
  require_usable();
  if (Block* block = m_thread_caches.take(size)) return block;
  if (Block* block = m_arena.take(size, m_fragmented)) return block;
  return flush_thread_caches() ? m_arena.take(size, m_fragmented) : nullptr;
}

/// For when slabs cannot be exchanged.
Block* PoolState::take_any_fit(std::size_t size) {
  return m_fragmented.exchange(false) ? take_free(size) : nullptr;
}

Block* PoolState::take_free_or_collect(const Request& request, std::size_t size) {
  Collector& collector = runtime().collector;
  if (m_fragmented && (request.capturing || !runtime().can_collect())) m_fragmented = false;
  if (m_fragmented && size > Arena::shared_slab_size / 4) {
    collector.collect_quietly(Close::always);  // the best fit may have just been dropped
    runtime().reclaim_from_streams();
  }
  if (!collector.ripe()) {
    if (Block* block = m_arena.take(size, m_fragmented)) return block;
  }
  if (!request.capturing) collector.collect_quietly(m_caching ? Close::if_ripe : Close::if_any);
  return take_free(size);
}

Block* PoolState::take_or_grow(const Request& request, std::size_t size) {
  if (m_upstream->can_never_give(size)) {
    refuse(request, "that is more than the pool's max_bytes or the device can hold. Ask for less");
  }
  const bool may_wait = !request.capturing && runtime().can_collect();
  Block* block = nullptr;
  if (may_wait) {
    const std::size_t cap = m_options.max_pending_bytes;
    runtime().abandon_unused_streams(*this, cap / 2);
    block = wait_for_free(request, size, cap, "Tether::wait_at_cap");
    if (block == nullptr) block = take_from_streams(size);
    if (block == nullptr) block = take_or_make_room(size);
  }
  if (block == nullptr) block = grow(request, size);
  if (block == nullptr) block = take_any_fit(size);
  if (block != nullptr) return block;
  if (!may_wait) {
    refuse(request,
           "Tether cannot wait or trim during a graph capture or finalize. Call "
           "release_unused() before it");
  }
  return recover(request, size);
}

/// Waits for work while at least `pending` bytes are pending.
Block* PoolState::wait_for_free(const Request& request, std::size_t size, std::size_t pending,
                                const char* label) {
  const auto too_much = [&] {
    return m_pending.now() + m_ballast->load() >= std::max<std::size_t>(pending, 1);
  };
  if (!too_much()) return nullptr;
  Collector& collector = runtime().collector;
  collector.collect(Close::if_any);
  if (Block* block = take_free(size)) return block;
  if (m_fragmented && too_much() && !collector.finishes_within(time_of_growing)) {
    if (Block* block = take_any_fit(size)) return block;
  }
  const kokkos::FenceEvent event(label);
  // Twice, since the first pass may only release the holders. No more, since others keep dropping.
  for (int pass = 0; pass < 2; ++pass) {
    const std::uint64_t epoch = collector.next_epoch();
    while (too_much() && collector.finished_epoch() < epoch &&
           collector.wait_for_any(request.stream)) {
      if (Block* block = take_free(size)) return block;
    }
  }
  return nullptr;
}

/// Takes the workspaces that streams keep but have finished with. It never waits.
Block* PoolState::take_from_streams(std::size_t size) {
  if (runtime().bytes_cached_by_streams(this) == 0) return nullptr;
  runtime().collector.collect_quietly(Close::always);
  runtime().reclaim_from_streams();
  return take_free(size);
}

/// Slabs never merge, so a pool with much unused memory may still lack a large enough block.
/// Before it grows to a new peak it returns its empty slabs, unless that would wait for work.
Block* PoolState::take_or_make_room(std::size_t size) {
  const PoolStats now = stats();
  const bool new_peak = now.bytes_reserved + size > now.peak_bytes_reserved;
  if (!new_peak || !wasteful(now)) return nullptr;
  const CaptureGate::Passage passage(runtime().registry.gate());
  if (!passage) return nullptr;
  const bool idle = runtime().collector.finishes_within(time_of_growing);
  runtime().reclaim_from_streams();
  if (Block* block = take_free(size)) return block;
  const bool free_may_wait = m_upstream->free_waits_for_device() || m_upstream->is_users();
  if (!idle && free_may_wait) return take_any_fit(size);
  const bool was_fragmented = m_fragmented;
  const bool in_loop = m_exchanges.repeats(size);  // it would exchange the same slabs for ever
  if (Block* block = in_loop ? take_any_fit(size) : nullptr) return block;
  trim();
  require_usable();
  m_fragmented = !in_loop && (was_fragmented || wasteful(stats()));
  return nullptr;
}

Block* PoolState::grow(const Request& request, std::size_t size) {
  require_usable();
  if (m_upstream->is_users() && (request.capturing || runtime().guarded())) {
    fail("tether::Pool",
         "your upstream function might spoil the graph capture, so the pool cannot grow. Allocate "
         "and drop that much before the capture, and call collect()");
  }
  // Slabs grow with the pool, so that there are few driver calls, and room for blocks to merge.
  const std::size_t share =
      std::min(m_upstream->reserved().now() / 8, Arena::shared_slab_size) / size * size;
  std::size_t slab_size = round_up(std::max(size, share), slab_granularity);
  slab_size = std::min(slab_size, m_upstream->room() / block_alignment * block_alignment);
  if (!m_caching || slab_size < size) slab_size = size;
  void* slab = m_upstream->allocate(slab_size);
  if (slab == nullptr && slab_size > size) {
    slab_size = size;
    slab = m_upstream->allocate(slab_size);
  }
  if (slab == nullptr) return nullptr;
  if (m_poisons) runtime().driver.poison(slab, slab_size, true);
  return m_arena.add(*this, slab, slab_size, size);
}

Block* PoolState::recover(const Request& request, std::size_t size) {
  // Once pending, cached workspaces wait for their own stream, and not for a mark.
  runtime().census.for_each<StreamState>(Kind::stream,
                                         [](StreamState& stream) { stream.cache().evict_all(); });
  if (Block* block = wait_for_free(request, size, 0, "Tether::wait_out_of_memory")) return block;
  const CaptureGate::Passage passage(runtime().registry.gate());
  for (const bool everything : {false, true}) {
    if (!passage) break;
    // Idle caches and other pools may hold the rest.
    everything ? runtime().release_unused() : release_unused();
    if (Block* block = take_free(size)) return block;
    if (Block* block = grow(request, size)) return block;
  }
  refuse(request, m_upstream->room() < size
                      ? "the pool is at its max_bytes. Drop memory, or raise the limit"
                      : "the upstream has no more. Drop memory, or ask for less");
}

void PoolState::refuse(const Request& request, std::string_view cause) {
  require_usable();
  const PoolStats now = stats();
  const std::size_t held = std::min(now.bytes_in_use + now.bytes_pending, now.bytes_reserved);
  throw OutOfMemory(request.label,
                    {request.bytes, now.bytes_in_use, now.bytes_pending, now.bytes_reserved - held},
                    cause);
}

}  // namespace tether::detail
