// Finds the memory for a request, from the cheapest place to the dearest.

#include <algorithm>
#include <bit>
#include <thread>
#include <utility>

#include "collect/wait.hpp"
#include "memory/caching_stream.hpp"
#include "memory/pool_state.hpp"

namespace tether::detail {

Block* PoolState::take(const Request& request, std::size_t size) {
  Turn::give_way(m_starving);
  const bool ahead = !request.capturing && is_far_ahead(size);
  Collector& collector = m_context.collector;
  // A full batch gets its mark first. Left until no block is free, it would make the pool grow.
  if (!ahead && !collector.batch_full()) {
    if (Block* block = m_thread_caches.take(size)) return lease(block, request);
    if (Block* block = take_from_arena(size)) return lease(block, request);
  }
  const Ref self(*this);  // for require_usable()
  if (ahead) {
    keep_pace(request, size);
  } else if (!request.capturing) {
    collector.collect_quietly(m_caching ? TakeMark::if_full : TakeMark::if_any);
  }
  Block* block = take_free(size);
  const bool grows = block == nullptr;
  if (grows) block = take_or_grow(request, size);
  lease(block, request);  // first, so that it does not count as unused
  if (!request.capturing) m_context.return_excess(grows);
  if (usable()) return block;
  give(block, false);
  fail_finalized("tether::Pool");
}

Block* PoolState::take_from_arena(std::size_t size) {
  if (!m_caching) return nullptr;
  if (size <= tuning::largest_small_block) return m_arena.take_small(size);
  return m_arena.take_slab(size, SlabPolicy::exact_slab(size), SlabPolicy::roomy_slab(size),
                           m_policy.slack_budget());
}

Block* PoolState::take_free(std::size_t size) {
  require_usable();
  if (Block* block = m_thread_caches.take(size)) return block;
  if (Block* block = take_from_arena(size)) return block;
  return flush_thread_caches() ? take_from_arena(size) : nullptr;
}

Block* PoolState::take_or_grow(const Request& request, std::size_t size) {
  const bool on_device = m_kind == MemoryKind::device && !m_upstream->is_users();
  if (size > m_options.max_bytes || (on_device && size > m_device_capacity)) {
    refuse(request, "that is more than the pool's max_bytes or the device can hold. Ask for less");
  }
  if (!request.capturing) {
    m_context.abandon_unused_streams(*this, m_options.max_pending_bytes / 2);
    if (Block* block = wait_at_cap(request, size)) return block;
  }
  const PoolStats before = stats();
  if (!may_grow(size, before.bytes_in_use + before.bytes_pending) && !request.capturing) {
    // Streams give up what they have finished with. The rest is in flight, and so is needed.
    if (request.stream != nullptr) request.stream->release_if_idle();
    m_context.reclaim_from_streams(this);
    if (request.stream != nullptr) request.stream->evict(size, m_options.max_pending_bytes);
    if (Block* block = take_free(size)) return block;
    if (!may_grow(size, m_taken.now() + m_pending.now())) {
      if (Block* block = take_at_bound(size)) return block;
      m_policy.note_need(m_taken.now() + m_pending.now() + size);  // less, if that has waited
    }
  }
  if (Block* block = grow(request, size)) return block;
  if (!request.capturing) return recover(request, size);
  if (Block* block = m_arena.take_anywhere(size)) return block;
  refuse(request,
         "Tether cannot wait or trim during a graph capture. Call release_unused() before it");
}

/// What may be pending before a request waits: on the host, what the processor's cache keeps warm.
std::size_t PoolState::run_ahead(std::size_t size) const noexcept {
  const std::size_t cap = m_options.max_pending_bytes;
  if (!m_context.devices.driver.traits().host_memory || size < tuning::least_counted_host_view ||
      m_cap_is_set || !is_default())
    return cap;
  static const std::size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  const std::size_t instances = std::max<std::size_t>(m_context.devices.process.instances.now(), 1);
  return std::min(cap, std::max(instances * tuning::warm_bytes_per_instance,
                                std::min(instances, cores) * tuning::warm_blocks_per_core * size));
}

/// Unlike the cap, this holds a caller back although there are free blocks, since those are cold.
bool PoolState::is_far_ahead(std::size_t size) const noexcept {
  const std::size_t warm = run_ahead(size);
  return warm < m_options.max_pending_bytes && m_pending_by_size->near(size) >= warm;
}

/// Gives up where the wait would be for the work of others, or take longer than cold memory.
void PoolState::keep_pace(const Request& request, std::size_t size) {
  const auto [device, stream, in_order] = request.placement;
  Wait wait(m_context.devices, m_context.collector, "Tether::wait_at_cap");
  while (wait.step(request.stream) && is_far_ahead(size)) {
    if (device != default_device && m_context.devices.idle(stream, device)) return;
    const auto patience = m_pending_by_size->near(size) * tuning::host_time_per_mib / tuning::MiB;
    if (m_context.collector.stalled_for() > patience) return;
  }
}

/// The cap stops a host that runs ahead of its own work. A default pool's gives way where the
/// wait would be for the work of others.
bool PoolState::must_wait(const Request& request, std::size_t size) {
  const std::size_t cap = m_options.max_pending_bytes;
  const std::size_t pending = m_pending_by_size->total();
  if (m_cap_is_set || !is_default()) return pending >= std::max<std::size_t>(cap, 1);
  const std::size_t would_serve = m_pending_by_size->near(size);
  if (would_serve < cap) return false;
  if (pending >= m_device_capacity / tuning::device_share_divisor) return true;
  DeviceContext& devices = m_context.devices;
  // A caller that takes a new instance for each step has its work on the dropped ones.
  if (devices.dropped_streams(true) > 1) return true;
  if (const auto [device, stream, in_order] = request.placement; device != default_device) {
    if (!devices.idle(stream, device)) return true;
    if (would_serve < tuning::overlapping_temporaries * size) return false;
  }
  const Clock::duration stalled = m_context.collector.stalled_for();
  const bool on_host = devices.driver.traits().host_memory;
  const auto doublings = stalled / (on_host ? tuning::host_patience : tuning::gpu_patience);
  return std::cmp_less(doublings, std::bit_width(would_serve / cap));
}

Block* PoolState::wait_at_cap(const Request& request, std::size_t size) {
  if (m_pending_by_size->total() < m_options.max_pending_bytes) return nullptr;
  Wait wait(m_context.devices, m_context.collector, "Tether::wait_at_cap",
            "dropped memory is reused only after all earlier work, and some of that has not "
            "ended. Take temporaries from OrderedSpace, or raise max_pending_bytes");
  while (true) {
    const bool may_go_on = wait.step(request.stream);
    if (Block* block = take_free(size)) return block;
    if (!may_go_on || !must_wait(request, size)) return nullptr;
  }
}

bool PoolState::may_grow(std::size_t size, std::size_t need) {
  const std::size_t slab = m_policy.new_slab(size, m_arena.slack());
  const bool fits = m_upstream->reserved().now() + slab <= m_policy.bound(need + size);
  if (fits) m_policy.note_need(need + size);
  return fits && size <= m_upstream->room();
}

/// A size whose slab has gone back before is cut from a larger one, so that a loop stops waiting.
Block* PoolState::take_for_loop(std::size_t size) {
  if (!m_caching || !m_policy.was_returned(size)) return nullptr;
  return m_arena.take_anywhere(size, m_device_capacity / tuning::slack_divisor);
}

/// Returns null once the pool has made what room it can for a new slab.
Block* PoolState::take_at_bound(std::size_t size) {
  if (!m_caching) return nullptr;
  if (size > tuning::largest_small_block) {
    if (Block* block = m_arena.take_slab(size, 0, SIZE_MAX, m_policy.slack_budget())) return block;
  }
  if (Block* block = m_options.keep_slabs ? m_arena.take_anywhere(size) : take_for_loop(size))
    return block;
  if (!m_options.keep_slabs && m_arena.bytes_in_empty_slabs() >= tuning::least_worth_returning) {
    return_empty_slabs("Tether::return_slabs");
  }
  return nullptr;
}

Block* PoolState::grow(const Request& request, std::size_t size) {
  require_usable();
  if (m_upstream->is_users() && (request.capturing || m_context.devices.guarded())) {
    if (Block* block = m_arena.take_anywhere(size)) return block;
    fail("tether::Pool",
         "your upstream function might spoil the graph capture, so the pool cannot grow. Allocate "
         "and drop that much before the capture, and call collect()");
  }
  std::size_t wanted = size;
  if (m_caching) {
    // A pool that keeps its slabs never learns which sizes grow.
    const bool roomy = m_options.keep_slabs && m_upstream->reserved().now() > m_policy.bound(0);
    wanted = roomy ? SlabPolicy::roomy_slab(size) : m_policy.new_slab(size, m_arena.slack());
    wanted =
        std::max(size, std::min(wanted, m_upstream->room() / block_alignment * block_alignment));
  }
  void* data = m_upstream->allocate(wanted);
  if (data == nullptr && wanted > size) data = m_upstream->allocate(wanted = size);
  if (data == nullptr) return nullptr;
  if (m_poisons) m_context.devices.driver.poison(data, wanted, true);
  if (may_cache_too_much()) m_context.watch_for_excess();
  return m_arena.add({static_cast<std::byte*>(data), wanted, size <= tuning::largest_small_block},
                     size);
}

/// Refuses only when nothing is pending, and nothing that is unused can go back.
Block* PoolState::recover(const Request& request, std::size_t size) {
  const Turn turn(m_starving);
  Wait wait(m_context.devices, m_context.collector, "Tether::wait_out_of_memory",
            "the pool can grow no more, and its dropped memory awaits work that has not ended");
  const auto take_or_exchange = [&]() -> Block* {
    if (Block* block = take_free(size)) return block;
    if (Block* block = take_for_loop(size)) return block;
    if (const Turn between_returns(m_returning);
        m_upstream->room() + m_arena.bytes_in_empty_slabs() < size)
      return nullptr;
    return_empty_slabs("Tether::wait_out_of_memory");
    Turn::give_way(m_returning);
    return grow(request, size);
  };
  for (const bool released_everything : {false, true}) {
    // Once pending, cached workspaces wait for their own stream, and not for a mark.
    m_context.evict_from_streams();
    for (std::size_t seen = SIZE_MAX; seen != 0;) {
      const bool may_go_on = wait.step(request.stream);
      const std::size_t pending = m_pending_by_size->total();
      if (std::exchange(seen, pending) != pending) {
        if (Block* block = take_or_exchange()) return block;
      }
      if (!may_go_on) break;
    }
    if (!released_everything) m_context.make_room();  // other pools and caches may hold the rest
  }
  if (Block* block = m_caching ? m_arena.take_anywhere(size) : nullptr) return block;
  if (m_context.devices.guarded() && m_pending.now() + m_arena.bytes_in_empty_slabs() != 0) {
    refuse(request,
           "while a CaptureGuard lives, Tether can neither reuse dropped Views nor return slabs. "
           "End the guard with its capture");
  }
  refuse(request, m_upstream->room() < size
                      ? "the pool is at its max_bytes. Drop memory, or raise the limit"
                      : "the upstream has no more. Drop memory, or ask for less");
}

}  // namespace tether::detail
