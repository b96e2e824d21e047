#include "memory/context.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "memory/caching_stream.hpp"
#include "memory/pool_state.hpp"

namespace tether::detail {

MemoryContext::MemoryContext(DeviceContext& device_context, const Settings& chosen,
                             std::function<void()> release_unused)
    : devices(device_context),
      settings(chosen),
      default_pools(*this, devices.driver.traits().device_count),
      m_release_unused(std::move(release_unused)) {}

std::vector<Ref<PoolState>> MemoryContext::pools() {
  return devices.live.held<PoolState>(Kind::pool);
}

void MemoryContext::collect(TakeMark when, bool may_wait, StreamState* stream) {
  collector.collect(when, stream);
  if (deferred.empty() && !m_watching) return;
  const CaptureGate::Section section(devices.gate);
  if (!section) return;
  // Each may have held the next.
  for (int round = 0; round < tuning::collection_rounds; ++round) {
    if (deferred.empty() || !collector.finds_devices_idle()) break;
    deferred.run();
    collector.collect(TakeMark::if_any);
  }
  return_excess(may_wait);
}

void MemoryContext::return_excess(bool may_wait) noexcept {
  if (!m_watching) return;
  const CaptureGate::Section section(devices.gate);
  if (!section || !m_watching.exchange(false)) return;
  for (const Ref<PoolState>& pool : pools()) {
    run_or_report("returning unused memory", [&] { pool->return_excess(may_wait); });
    if (pool->may_cache_too_much()) m_watching = true;
  }
}

void MemoryContext::make_room() {
  if (const CaptureGate::Section section(devices.gate); section) m_release_unused();
}

void MemoryContext::release_for_others() noexcept try {
  const CaptureGate::Section section(devices.gate);
  std::vector<Ref<PoolState>> spare = pools();
  std::erase_if(spare, [](const Ref<PoolState>& pool) { return !pool->can_spare_memory(); });
  if (!section || spare.empty()) return;
  evict_from_streams();
  const std::uint64_t epoch = collector.next_epoch();
  collector.collect_memory(TakeMark::always);
  while (collector.finished_epoch() < epoch && collector.next_epoch() > epoch) {
    devices.driver.pause({});
    collector.collect_memory(TakeMark::if_any);
  }
  for (const Ref<PoolState>& pool : spare) pool->trim();
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  // The device has a fault, which the other allocator is about to report.
}

template <class F>
void MemoryContext::for_each_stream(const F& visit) noexcept {
  devices.live.for_each<CachingStream>(Kind::stream, visit);
}

std::size_t MemoryContext::bytes_cached_by_streams(const PoolState* pool) noexcept {
  std::size_t bytes = 0;
  for_each_stream([&](CachingStream& stream) { bytes += stream.bytes(pool); });
  return bytes;
}

void MemoryContext::abandon_unused_streams(const PoolState& pool, std::size_t allowed) noexcept {
  std::size_t bytes = 0;
  for_each_stream([&](CachingStream& stream) {
    if (stream.instances.load() != 0) return;
    bytes += stream.bytes(&pool);
    if (bytes > allowed) stream.abandon();
  });
}

void MemoryContext::evict_from_streams() noexcept {
  for_each_stream([](CachingStream& stream) { stream.evict(); });
}

void MemoryContext::release_finished() noexcept {
  const std::uint64_t epoch = collector.finished_epoch();
  for_each_stream([&](CachingStream& stream) { stream.release_finished(epoch); });
}

void MemoryContext::release_after_work(Wait& wait) {
  // Counting them makes full caches overflow into pending, which the wait then covers too.
  if (bytes_cached_by_streams(nullptr) != 0) wait.all_work();
  release_finished();
}

void MemoryContext::reclaim_from_streams(const PoolState* pool) {
  if (bytes_cached_by_streams(pool) == 0) return;
  collector.finds_devices_idle();
  release_finished();
}

PoolStats memory_stats(const PeakCounter& taken, const PeakCounter& pending,
                       const PeakCounter& reserved, std::size_t cached_by_streams) noexcept {
  // The counts are read at different moments while other threads run.
  const std::size_t in_use = std::max(taken.now(), cached_by_streams) - cached_by_streams;
  return {in_use, pending.now(), reserved.now(), taken.peak(), pending.peak(), reserved.peak()};
}

}  // namespace tether::detail
