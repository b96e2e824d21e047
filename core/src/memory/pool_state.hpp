// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "memory/arena.hpp"
#include "memory/context.hpp"
#include "memory/policy.hpp"
#include "memory/thread_caches.hpp"
#include "memory/turn.hpp"
#include "memory/upstream.hpp"

namespace tether::detail {

struct Request {
  std::size_t bytes = 0;
  std::string_view label;
  /// Where the caller's own work goes, if that is known.
  Placement placement{};
  /// Set if only this stream will use the memory, so that its cache may serve.
  CachingStream* stream = nullptr;
  /// The host will not touch the memory ahead of that stream's work.
  bool kernels_only = false;
  /// The caller's stream is capturing a graph, so the pool may neither take marks nor wait.
  bool capturing = false;
  /// The caller can pause its capture and ask again, so the pool need not exceed its bound or fail.
  bool may_decline = false;
  Where where{};
};

/// A caching pool. pool_state.cpp has its accounts and lifetime, pool_search.cpp finds the memory
/// for a request, and pool_return.cpp gives slabs back.
class PoolState final : public PoolBase {
 public:
  PoolState(MemoryContext& context, const PoolOptions& options, Source source, const Where& where);

  MemoryContext& context() const noexcept { return m_context; }
  MemoryKind memory_kind() const noexcept override { return m_kind; }
  const tools::SpaceName& tool_space() const noexcept { return m_tool_space; }
  std::size_t max_pending() const noexcept { return m_limits.max_pending; }
  bool caches() const noexcept { return m_caching; }
  /// Whether dropped workspaces go to their stream's cache.
  bool caches_on_streams() const noexcept { return m_caching && !m_poisons; }
  Arena& arena() noexcept { return m_arena; }
  std::vector<Ref<Block>> held_blocks();

  /// Throws OutOfMemory. Returns null only if the request may be declined. During a capture that
  /// the user began with the driver's calls, the driver's graph holds the block too.
  Ref<Block> allocate(const Request& request, const char* call);
  /// Stream order does not hold the host back, so such memory is reused only after its work.
  bool host_may_write(const Request& request) const noexcept {
    return m_host_writable && !request.kernels_only;
  }
  void count_pending(std::size_t size) noexcept;
  /// Takes back a block whose work has finished.
  void give(Block* block, bool was_pending) noexcept;

  PoolStats stats() override;
  void make_default() override { m_context.default_pools.replace(*this); }
  bool is_default() const noexcept { return m_role == Role::is_default; }
  enum class Role : std::uint8_t { users, is_default, replaced };
  void set_role(Role role) noexcept;

  void release_unused() override;
  /// Frees the empty slabs, and starts a new peak. The caller keeps captures away.
  void trim();
  /// Whether so much is reserved that more than max_cached_bytes might be unused.
  bool may_cache_too_much() const noexcept;
  /// Whether more than max_cached_bytes will be unused once the pending memory has come back.
  bool has_excess_pending() const noexcept {
    return m_pending.now() != 0 && excess_bytes(m_taken.now()) != 0;
  }
  /// Frees empty slabs above max_cached_bytes. On a busy device, it does so only if it may wait.
  void return_excess(Permission permission);
  /// Whether returning a slab calls a function of the user's.
  bool has_users_upstream() const noexcept { return m_upstream->is_users(); }
  /// Whether it has memory that no handle holds, and that it can free without calling user code.
  bool can_spare_memory();

  bool flush_thread_caches() noexcept { return m_thread_caches.flush(m_arena); }
  void retire() noexcept override;

 private:
  class Search;

  Block* take(const Request& request, std::size_t size);
  /// Null if the pool would have to collect, wait or grow.
  Block* take_at_once(const Request& request, std::size_t size);
  Block* take_from_arena(std::size_t size);
  Block* take_free(std::size_t size);
  void keep_pace(const Request& request, std::size_t size);
  Block* lease(Block* block, const Request& request) noexcept;
  [[noreturn]] void refuse(const Request& request, std::string_view cause);

  std::string largest_holders();
  std::size_t max_cached_bytes() const noexcept;
  std::size_t excess_bytes(std::size_t needed) const noexcept;
  std::size_t max_slack() const noexcept;
  /// How much may be pending before the back end holds back a request for `size` bytes.
  std::size_t run_ahead(std::size_t size) const noexcept;
  bool is_ahead(const Request& request, std::size_t size) const noexcept;
  void return_empty_slabs(std::size_t bytes = SIZE_MAX);
  void require_usable() const;

  MemoryContext& m_context;
  std::optional<std::size_t> m_max_cached;
  MemoryKind m_kind;
  std::size_t m_device_capacity;
  tools::SpaceName m_tool_space;
  bool m_host_writable;
  bool m_caching;
  bool m_poisons;
  std::atomic<Role> m_role{Role::users};
  std::shared_ptr<Upstream> m_upstream;
  PoolLimits m_limits;
  std::atomic<std::size_t> m_peak_use{0};
  Turn::Queue m_turns;
  std::atomic<std::size_t> m_returns_begun{0}, m_returns_ended{0};
  Arena m_arena;
  ThreadCaches m_thread_caches;
  PeakCounter m_taken;  // in use, or cached by a stream
  PeakCounter m_pending;
};

}  // namespace tether::detail
