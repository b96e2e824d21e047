// SPDX-License-Identifier: Apache-2.0
// Finds the memory for a request: in a cache, in a free slab, or by the steps of policy.hpp.

#include <algorithm>
#include <optional>

#include "collect/wait.hpp"
#include "memory/caching_stream.hpp"
#include "memory/pool_state.hpp"

namespace tether::detail {

/// One request that no free block fits.
class PoolState::Search {
 public:
  Search(PoolState& pool, const Request& request, std::size_t size) noexcept
      : m_pool(pool), m_request(request), m_size(size) {}

  /// Throws OutOfMemory. Returns null if it declines the request.
  Block* run();

 private:
  void count();
  void count_stream_caches();
  Block* perform(PoolStep step);
  Block* grow();
  bool await_gate();
  void return_slabs();
  [[noreturn]] void refuse();
  bool full() const noexcept { return out_of_room(m_pool.m_limits, m_counts); }

  PoolState& m_pool;
  MemoryContext& m_context = m_pool.m_context;
  const Request& m_request;
  std::size_t m_size;
  PoolCounts m_counts;
  std::size_t m_most_unused = 0;
  bool m_may_wait = !m_request.capturing || m_request.may_decline;
  bool m_counted_caches = false;
  std::uint64_t m_first_epoch = m_context.collector.next_epoch();
  std::optional<DeviceAccess> m_access;
  std::optional<Turn> m_turn;
  Wait m_wait{m_context.collector, "Tether::wait_at_cap",
              "the pool is at its bound or full, and its dropped memory awaits work that has not "
              "ended. Take temporaries from OrderedSpace, or raise max_pending_bytes"};
};

Block* PoolState::Search::run() {
  raise_to(m_pool.m_peak_use, m_size);
  while (true) {
    const std::size_t returns = m_pool.m_returns_ended;
    // Read first: whatever is no longer pending by now, take_free() will find.
    m_counts.pending = m_may_wait ? m_pool.m_pending.now() : 0;
    if (Block* block = m_pool.take_free(m_size)) return block;
    const std::size_t taken = m_pool.m_taken.now();
    count();
    if (m_pool.m_taken.now() < taken) {  // streams may have given blocks back
      if (Block* block = m_pool.take_free(m_size)) return block;
    }
    const PoolStep step = next_step(m_pool.m_limits, m_counts);
    // Captures stop collection, so anything but plain growth must come after them.
    const bool needs_collection = step != PoolStep::grow || m_pool.has_users_upstream();
    if (needs_collection && m_request.may_decline) return nullptr;
    if (needs_collection && !m_request.capturing && !m_access) {
      m_access.emplace(DeviceAccess::preferred);
      m_counted_caches = false;
      continue;
    }

    // Other threads must not take what this one waits for, or change the counts behind a last
    // resort.
    const bool overtaken = m_context.collector.finished_epoch() >= m_first_epoch;
    const bool needs_turn =
        full() || step >= PoolStep::exceed_bound || (step != PoolStep::grow && overtaken);
    if (needs_turn && !m_turn) {
      m_turn.emplace(m_pool.m_turns);
      continue;
    }
    if (step != PoolStep::grow && m_pool.m_caching && m_size > tuning::largest_small_block) {
      if (Block* block = m_pool.m_arena.take_slab(m_size, SIZE_MAX, m_pool.max_slack()))
        return block;
    }
    if (step >= PoolStep::exceed_bound && m_pool.m_returns_begun != returns && !m_wait.overdue()) {
      // While another thread frees slabs, they count neither as empty nor as room.
      m_wait.poll();
      m_counts.upstream_refused = false;
      continue;
    }
    if (Block* block = perform(step)) return block;
  }
}

void PoolState::Search::count() {
  const PoolLimits& limits = m_pool.m_limits;
  Arena& arena = m_pool.m_arena;
  m_counts.reserved = m_pool.m_upstream->claimed();
  m_counts.slab = m_size;
  if (m_pool.m_caching && !m_counts.upstream_refused) {
    const std::size_t spare_slack = std::max(m_pool.max_slack(), arena.slack()) - arena.slack();
    const std::size_t room = (limits.max_bytes - m_counts.reserved) / block_alignment;
    m_most_unused = std::max(m_most_unused, m_counts.pending + arena.bytes_in_empty_slabs());
    m_counts.slab =
        std::clamp(room * block_alignment, m_size, new_slab(m_size, m_most_unused, spare_slack));
  }
  m_counts.timed_out = m_counts.timed_out || m_wait.overdue();
  m_counts.peak_use = m_pool.m_peak_use;
  m_counts.evictable = 0;
  // Visiting every stream is the one costly count, so it is made only when it can matter.
  const bool at_bound =
      m_counts.reserved + m_counts.slab > reserve_bound(limits, m_counts.peak_use);
  if ((at_bound || full()) && (!m_counted_caches || m_counts.pending == 0)) count_stream_caches();
  const bool may_free = !m_request.capturing && !m_context.devices.guarded();
  m_counts.empty = may_free ? arena.bytes_in_empty_slabs() : 0;
}

void PoolState::Search::count_stream_caches() {
  m_counted_caches = true;
  CachedBytes cached;
  if (m_request.capturing) {
    cached.all = m_context.bytes_cached_by_streams(&m_pool);
  } else if (m_pool.m_taken.now() != 0) {
    cached = m_context.release_idle_caches(m_pool, m_request.stream);
  }
  if (m_may_wait) {
    m_counts.evictable = full() ? cached.all : cached.all - cached.in_use;
    m_counts.pending = std::max(m_counts.pending, m_pool.m_pending.now());
  }
  const std::size_t held = std::max(m_pool.m_taken.now(), cached.all) - cached.all + cached.in_use;
  // A reused block may be a little larger than what was asked for, and that part is not use.
  raise_to(m_pool.m_peak_use, held - (held / tuning::rounding_divisor) + m_size);
  m_counts.peak_use = m_pool.m_peak_use;
}

Block* PoolState::Search::perform(PoolStep step) {
  switch (step) {
    case PoolStep::grow: return grow();
    case PoolStep::wait: m_may_wait = m_wait.poll(m_request.stream); break;
    case PoolStep::evict:
      m_context.evict_from_streams(&m_pool, /*keep_in_use=*/!full(), m_request.stream);
      break;
    case PoolStep::return_slabs: return_slabs(); break;
    case PoolStep::exceed_bound:
      if (m_counts.timed_out) {
        // The bound doubles, so that a loop beside endless work does not wait at every step.
        raise_to(m_pool.m_peak_use, m_counts.reserved + m_counts.slab);
      } else if (m_pool.m_limits.keep_slabs && m_size > tuning::largest_small_block) {
        if (Block* block = m_pool.m_arena.take_anywhere(m_size)) return block;
      }
      return grow();
    case PoolStep::release_everything:
      if (!m_request.capturing && !m_context.make_room() && await_gate()) break;
      m_counts.released_everything = true;
      m_counts.upstream_refused = false;
      break;
    case PoolStep::fail:
      if (Block* block = m_pool.m_arena.take_anywhere(m_size)) return block;
      refuse();
  }
  return nullptr;
}

/// Returns null if the upstream refuses, or if another thread has changed the pool's size.
Block* PoolState::Search::grow() {
  Upstream& upstream = *m_pool.m_upstream;
  m_pool.require_usable();
  std::optional<CaptureGate::Section> section;
  if (upstream.is_users()) section.emplace(m_context.devices.gate);
  if (section && (m_request.capturing || (!*section && m_context.devices.process.collecting))) {
    if (Block* block = m_pool.m_arena.take_anywhere(m_size)) return block;
    fail("tether::Pool",
         "your upstream function might invalidate the graph capture, so the pool cannot grow. "
         "Allocate and release the memory you need before the capture, then call collect()");
  }
  std::size_t bytes = m_counts.slab;
  if (!upstream.claim(m_counts.reserved, bytes)) return nullptr;
  void* data = upstream.allocate_claimed(bytes);
  if (data == nullptr && bytes > m_size) {
    bytes = m_size;
    if (!upstream.claim(m_counts.reserved, bytes)) return nullptr;
    data = upstream.allocate_claimed(bytes);
  }
  m_counts.upstream_refused = data == nullptr;
  if (data == nullptr) return nullptr;
  if (m_pool.m_poisons) m_context.devices.driver.poison(data, bytes, true);
  if (m_pool.may_cache_too_much()) m_context.watch_for_excess();
  const bool shared = m_size <= tuning::largest_small_block;
  return m_pool.m_arena.add({static_cast<std::byte*>(data), bytes, shared}, m_size);
}

/// Pauses, and returns true, if the gate is only closing: another thread's guard has yet to begin.
bool PoolState::Search::await_gate() {
  if (m_context.devices.gate.closed()) return false;
  m_wait.poll();
  return true;
}

void PoolState::Search::return_slabs() {
  DeviceContext& devices = m_context.devices;
  const CaptureGate::Section section(devices.gate);
  // Finalize closes the gate too, and its hooks may run out of memory.
  if (!section && devices.process.collecting) return void(await_gate());
  if (m_pool.m_limits.frees_wait) {
    // A driver that waits in a free blocks other threads' launches, and cannot say why.
    Wait wait(m_context.collector, "Tether::return_slabs",
              "returning plain memory waits for the whole device, and some work has not ended. Use "
              "keep_slabs, or a driver pool as the upstream");
    if (!wait.for_all_work(full() ? Wait::until_done : Wait::until_overdue) && wait.overdue()) {
      m_counts.timed_out = true;
      return;
    }
  }
  m_pool.require_usable();
  m_pool.return_empty_slabs();
  m_counts.upstream_refused = false;
}

void PoolState::Search::refuse() {
  if (m_request.capturing) {
    m_pool.refuse(m_request,
                  "Tether cannot wait for work or free cached memory during a graph capture. Call "
                  "release_unused() before the capture");
  }
  if (m_context.devices.guarded() &&
      m_pool.m_pending.now() + m_pool.m_arena.bytes_in_empty_slabs() != 0) {
    m_pool.refuse(m_request,
                  "while a CaptureGuard exists, Tether can neither reuse the memory of destroyed "
                  "Views nor free cached memory. Destroy the guard as soon as its capture ends");
  }
  m_pool.refuse(
      m_request,
      m_counts.upstream_refused
          ? "the upstream has no more memory to give the pool. Release Views or workspaces, or ask "
            "for less"
          : "the pool is at its max_bytes. Release Views or workspaces, or raise the limit");
}

bool PoolState::is_ahead(const Request& request, std::size_t size) const noexcept {
  return !request.capturing && m_pending.now() >= run_ahead(size);
}

Block* PoolState::take_at_once(const Request& request, std::size_t size) {
  Turn::give_way(m_turns);
  // A full batch gets its mark first. Left until no block is free, it would make the pool grow.
  if (is_ahead(request, size) || m_context.collector.batch_full()) return nullptr;
  Block* block = m_thread_caches.take(size);
  if (block == nullptr) block = take_from_arena(size);
  return block != nullptr ? lease(block, request) : nullptr;
}

Block* PoolState::take(const Request& request, std::size_t size) {
  if (Block* block = take_at_once(request, size)) return block;
  Collector& collector = m_context.collector;
  const Ref self(*this);  // collection may run a destructor that calls finalize
  if (is_ahead(request, size)) {
    keep_pace(request, size);
  } else if (!request.capturing) {
    collector.collect_quietly(m_caching ? TakeMark::if_full : TakeMark::if_any);
  }
  Block* block = take_free(size);
  const bool searches = block == nullptr;
  if (searches) {
    const bool on_device = m_kind == MemoryKind::device && !m_upstream->is_users();
    if (size > m_limits.max_bytes || (on_device && size > m_device_capacity)) {
      refuse(request,
             "that is more than the pool's max_bytes or the device can hold. Ask for less");
    }
    block = Search(*this, request, size).run();
    if (block == nullptr) return nullptr;
  }
  lease(block, request);  // first, so that it does not count as unused
  if (!request.capturing) m_context.return_excess({.may_wait = searches});
  if (usable()) return block;
  give(block, false);
  fail_finalized("tether::Pool");
}

Block* PoolState::take_from_arena(std::size_t size) {
  if (!m_caching) return nullptr;
  if (size <= tuning::largest_small_block) return m_arena.take_small(size);
  return m_arena.take_slab(size, size + (size / 2), max_slack());
}

Block* PoolState::take_free(std::size_t size) {
  require_usable();
  if (Block* block = m_thread_caches.take(size)) return block;
  if (Block* block = take_from_arena(size)) return block;
  return flush_thread_caches() ? take_from_arena(size) : nullptr;
}

std::size_t PoolState::max_slack() const noexcept {
  return slack_budget(reserve_bound(m_limits, m_peak_use.load(std::memory_order_relaxed)),
                      std::min(m_device_capacity, m_limits.max_bytes));
}

void PoolState::keep_pace(const Request& request, std::size_t size) {
  Wait wait(m_context.collector, "Tether::wait_at_cap");
  while (wait.poll(request.stream) && m_pending.now() >= run_ahead(size) &&
         m_context.devices.driver.worth_pacing(request.placement, m_pending.now(),
                                               m_context.collector.stalled_for())) {
  }
}

}  // namespace tether::detail
