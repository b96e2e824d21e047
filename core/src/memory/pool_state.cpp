// A pool's accounts and lifetime. pool_search.cpp finds the memory for a request.

#include <algorithm>
#include <iterator>
#include <string>
#include <tether/detail/pool_state.hpp>
#include <tether/error.hpp>
#include <utility>

#include "runtime/runtime.hpp"

namespace tether::detail {

/// Where queued kernels hold their Views, a dropped temporary is not pending until its kernel
/// has run. This stands in for it at the cap, from its allocation until the next mark.
class PoolState::Ballast final : public Object {
 public:
  static constexpr std::size_t min_size = std::size_t{64} << 10U;  // queue depth bounds the rest

  Ballast(PoolState& pool, std::size_t size) noexcept
      : Object(pool.runtime(), Kind::kept, pool.device(), {}),
        m_bytes(pool.m_ballast),
        m_size(size) {
    *m_bytes += size;
    pool.add_pressure(size);
  }
  ~Ballast() override { *m_bytes -= m_size; }

  Wait wait() const noexcept override { return {.needed = true}; }
  void dispose() noexcept override { delete this; }

 private:
  std::shared_ptr<std::atomic<std::size_t>> m_bytes;
  std::size_t m_size;
};

PoolState::PoolState(Runtime& runtime, const PoolOptions& options, Source source,
                     const Where& where)
    : Object(runtime, Kind::pool, options.device, where),
      m_options(options),
      m_space_name(kokkos::space_name(runtime.driver.traits().name, options.pinned)),
      m_host_writable(options.pinned || runtime.driver.traits().host_memory),
      m_caching(runtime.settings.caching),
      m_poisons(runtime.driver.traits().poisons),
      m_upstream(std::make_unique<Upstream>(runtime, options, std::move(source))),
      m_taken(&runtime.registry.totals().taken),
      m_pending(&runtime.registry.totals().pending) {}

Ref<PoolState> PoolState::create(Runtime& runtime, PoolOptions options, Source source,
                                 const Where& where) {
  constexpr const char* call = "tether::Pool";
  if (options.device == default_device) options.device = source.device;
  if (source.device != default_device && source.device != options.device) {
    fail(call, "the native pool is on device " + std::to_string(source.device) +
                   ", but the options name device " + std::to_string(options.device) +
                   ". Leave the device out of the options");
  }
  options.device = runtime.use_device(options.device, call);
  auto pool = runtime.make<PoolState>(options, std::move(source), where);
  runtime.collector.collect_quietly(Close::if_idle);
  runtime.bound_deferred();
  return pool;
}

Ref<Block> PoolState::take_for_view(Runtime& runtime, PoolState* pool, bool pinned,
                                    const Placement& placement, Request request) {
  constexpr const char* call = "tether::MemorySpace";
  const bool placed = placement.device != default_device;
  if (pool == nullptr) {
    pool = &runtime.default_pool(runtime.use_device(placement.device, call), pinned);
  } else if (placed && runtime.use_device(placement.device, call) != pool->device() && !pinned) {
    fail(call, "the pool for " + quote(request.label) + " is on device " +
                   std::to_string(pool->device()) + ", but the execution space is on device " +
                   std::to_string(placement.device) + ". Use one device for both");
  }
  request.capturing = placed && is_capturing(runtime, placement.stream, placement.device);
  Ref<Block> block = pool->take(request)->open(request.bytes, nullptr, {});
  if (request.capturing) give_to_graph(*block, placement.stream, placement.device, call);
  if (runtime.driver.traits().work_holds_views && block->size() >= Ballast::min_size) {
    (new Ballast(*pool, block->size()))->release();
  }
  return block;
}

/// A quarter of the cap ripens a batch, so that several marks are in flight when it is reached.
void PoolState::add_pressure(std::size_t size) noexcept {
  const std::size_t unit = m_options.max_pending_bytes / 4 / Collector::ripe_pressure;
  runtime().collector.add_pressure(
      std::clamp<std::size_t>(size / std::max<std::size_t>(unit, 1), 1, Collector::ripe_pressure));
}

void PoolState::count_pending(std::size_t size) noexcept {
  m_pending.add(size);
  m_taken.subtract(size);
  add_pressure(size);
}

Block* PoolState::lease(Block* block, const Request& request) noexcept {
  if (m_poisons) runtime().driver.poison(block->data(), request.bytes, false);
  block->m_lease = Ref<Object>(*this);
  block->m_thread_cache = ThreadCaches::of_this_thread();
  m_taken.add(block->size());
  return block;
}

void PoolState::give(Block* block, bool was_pending) noexcept {
  const Ref<Object> self = std::move(block->m_lease);
  const std::size_t size = block->size();
  void* data = block->data();
  if (!usable()) {
    m_arena.give(block);  // the slabs are gone
  } else if (m_caching) {
    if (m_poisons) runtime().driver.poison(data, size, true);
    m_thread_caches.give(block, m_arena);
  } else {
    m_arena.remove_slab(block);
    m_upstream->free(data);
  }
  (was_pending ? m_pending : m_taken).subtract(size);
}

PoolStats PoolState::stats() {
  const std::size_t cached = runtime().bytes_cached_by_streams(this);
  return memory_stats(m_taken, m_pending, m_upstream->reserved(), cached);
}

void PoolState::release_unused() {
  runtime().outside_capture("tether::Pool::release_unused", [&] {
    runtime().reclaim_from_streams();  // first too, since full caches overflow into pending
    runtime().collector.drain();
    runtime().reclaim_from_streams();
    trim();
  });
}

void PoolState::trim() {
  m_fragmented = false;
  flush_thread_caches();
  for (void* slab : m_arena.remove_free_slabs()) m_upstream->free(slab);
}

bool PoolState::drop_attachments(bool of_held_blocks) {
  std::vector<std::unique_ptr<Payload>> attached;
  m_arena.for_each_taken([&](Block& block) {
    if (!of_held_blocks && block.holders() != 0) return;
    std::ranges::move(block.m_attached, std::back_inserter(attached));
    block.m_attached.clear();
  });
  return !attached.empty();
}

void PoolState::retire() noexcept {
  flush_thread_caches();
  m_arena.close();
  if (m_upstream->free_waits_for_device() && m_upstream->reserved().now() != 0) {
    runtime().defer(std::move(m_upstream));
  }
  m_upstream.reset();
}

}  // namespace tether::detail
