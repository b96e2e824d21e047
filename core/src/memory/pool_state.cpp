// SPDX-License-Identifier: Apache-2.0
#include "memory/pool_state.hpp"

#include <algorithm>
#include <map>
#include <tether/detail/tools.hpp>
#include <utility>

#include "memory/caching_stream.hpp"

namespace tether::detail {
namespace {

MemoryKind kind_of(const PoolOptions& options) {
  if (options.pinned && options.managed) {
    fail("tether::Pool", "the options ask for both pinned and managed memory. Choose one");
  }
  if (options.pinned) return MemoryKind::pinned;
  return options.managed ? MemoryKind::managed : MemoryKind::device;
}

/// A Kokkos for unified memory calls its managed Views device memory.
tools::SpaceName name_for_tools(const DriverTraits& traits, MemoryKind kind) {
  return tools::space_name(traits.name, kind == traits.kind_for_views ? MemoryKind::device : kind);
}

}  // namespace

PoolState::PoolState(MemoryContext& context, const PoolOptions& options, Source source,
                     const Where& where)
    : PoolBase(context.devices, Kind::pool, options.device, where),
      m_context(context),
      m_max_cached(options.max_cached_bytes),
      m_kind(kind_of(options)),
      m_device_capacity(context.devices.capacity(options.device)),
      m_tool_space(name_for_tools(context.devices.driver.traits(), m_kind)),
      m_host_writable(m_kind != MemoryKind::device || context.devices.driver.traits().host_memory ||
                      context.devices.driver.traits().unified_memory),
      m_caching(context.settings.caching),
      m_poisons(context.devices.driver.traits().poisons),
      m_upstream(
          std::make_shared<Upstream>(context.devices, options.device, m_kind, std::move(source))),
      m_limits{.max_bytes = options.max_bytes,
               .max_pending = options.max_pending_bytes.value_or(tuning::default_max_pending),
               .hard_pending_limit = options.max_pending_bytes.has_value(),
               .keep_slabs = options.keep_slabs,
               .frees_wait = m_upstream->free_may_wait()},
      m_arena([this](Segment& segment) { return new Block(*this, segment); }),
      m_taken(&context.devices.process.taken),
      m_pending(&context.devices.process.pending) {}

Ref<Block> PoolState::allocate(const Request& request, const char* call) {
  if (request.bytes > largest_request) {
    refuse(
        request,
        "the size is larger than any memory. Check the size for an overflow or a negative count");
  }
  const std::size_t size = (std::max<std::size_t>(request.bytes, 1) + block_alignment - 1) /
                           block_alignment * block_alignment;
  CachingStream* const stream = request.stream;
  if (!request.capturing || request.may_decline) {
    // Asking a GPU's driver takes longer than the rest of an allocation. So a stream that keeps up
    // with its caller is asked again only when the pool has to collect or grow.
    if (stream != nullptr && stream->lead.keeps_up(*stream) &&
        !m_context.devices.driver.traits().host_memory) {
      if (Block* block = take_at_once(request, size))
        return block->open(request.bytes, stream, std::nullopt, request.where);
    }
    const auto lead =
        stream != nullptr ? stream->lead.find(*stream, m_context.collector) : std::nullopt;
    Block* block = stream != nullptr ? stream->take(*this, size, host_may_write(request)) : nullptr;
    if (block == nullptr) block = take(request, size);
    return block != nullptr ? block->open(request.bytes, stream, lead, request.where)
                            : Ref<Block>();
  }
  // A graph may be launched on any stream, so only the order within its capture protects a block.
  DeviceContext& devices = m_context.devices;
  const bool may_share = stream != nullptr && !host_may_write(request);
  const std::uint64_t capture = may_share ? stream->capture_id() : 0;
  const bool shares = capture != 0;
  if (shares) {
    if (Ref<Block> again = stream->take_captured(*this, size, request.bytes, capture)) return again;
  }
  const auto lead = shares ? stream->lead_in(capture) : std::nullopt;
  Ref<Block> block = take(request, size)->open(request.bytes, stream, lead, request.where);
  devices.give_to_graph(*block, request.placement.stream, request.placement.device, call);
  shares ? stream->add_captured(*block, capture) : block->usage.share();
  return block;
}

Block* PoolState::lease(Block* block, const Request& request) noexcept {
  if (m_poisons) m_context.devices.driver.poison(block->data(), request.bytes, false);
  block->m_lease = Ref<PoolBase>(*this);
  block->m_thread_cache = ThreadCaches::of_this_thread();
  m_taken.add(block->size());
  return block;
}

std::size_t PoolState::run_ahead(std::size_t size) const noexcept {
  const DeviceContext& devices = m_context.devices;
  if (!devices.driver.traits().paces || m_limits.hard_pending_limit || !is_default())
    return SIZE_MAX;
  return devices.driver.run_ahead(size, devices.process.instances.now());
}

void PoolState::count_pending(std::size_t size) noexcept {
  m_pending.add(size);
  m_taken.subtract(size);
  // A large block counts as several, so that its mark is taken before the pool has to wait.
  const std::size_t unit = std::min(run_ahead(size), m_limits.max_pending) /
                           tuning::marks_in_flight / tuning::blocks_per_mark;
  m_context.collector.add_weight(
      std::clamp<std::size_t>(size / std::max<std::size_t>(unit, 1), 1, tuning::blocks_per_mark));
}

void PoolState::give(Block* block, bool was_pending) noexcept {
  const Ref<PoolBase> self = std::move(block->m_lease);
  const std::size_t size = block->size();
  if (!usable()) {
    m_arena.give(block);  // the slabs are gone
  } else if (m_caching) {
    if (m_poisons) m_context.devices.driver.poison(block->data(), size, true);
    m_thread_caches.give(block, m_arena);
  } else {
    m_arena.give(block);
    return_empty_slabs();
  }
  (was_pending ? m_pending : m_taken).subtract(size);
}

PoolStats PoolState::stats() {
  return memory_stats(m_taken, m_pending, m_upstream->reserved(),
                      m_context.bytes_cached_by_streams(this));
}

void PoolState::set_role(Role role) noexcept {
  m_role = role;
  if (may_cache_too_much()) m_context.watch_for_excess();
}

/// A destructor that collection has just run may have called finalize.
void PoolState::require_usable() const {
  if (!usable()) fail_finalized("tether::Pool");
}

std::vector<Ref<Block>> PoolState::held_blocks() {
  std::vector<Ref<Block>> blocks;
  m_arena.for_each_block([&](Block& block, const Slab& /*slab*/) {
    if (block.try_retain()) blocks.push_back(Ref<Block>::adopt(&block));
  });
  return blocks;
}

/// Blocks with one label, or from one line, count together.
std::string PoolState::largest_holders() {
  std::map<std::string, std::size_t> totals;
  for (const Ref<Block>& block : held_blocks())
    totals[block->holder() + made_at(block->where())] += block->bytes_asked();
  std::string text;
  for (int rank = 0; rank < 3 && !totals.empty(); ++rank) {
    const auto most = totals.extract(
        std::ranges::max_element(totals, {}, [](const auto& total) { return total.second; }));
    text += (rank == 0 ? ". Held most: " : "; ") + std::to_string(most.mapped()) + " bytes by " +
            most.key();
  }
  return text;
}

void PoolState::refuse(const Request& request, std::string_view cause) {
  require_usable();
  const PoolStats now = stats();
  const std::size_t held = std::min(now.bytes_in_use + now.bytes_pending, now.bytes_reserved);
  throw OutOfMemory(request.label,
                    {request.bytes, now.bytes_in_use, now.bytes_pending, now.bytes_reserved - held},
                    std::string(cause) + largest_holders());
}

}  // namespace tether::detail
