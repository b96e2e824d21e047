#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "memory/arena.hpp"
#include "memory/context.hpp"
#include "memory/pending_bytes.hpp"
#include "memory/slab_policy.hpp"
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
  /// The user promises not to touch the memory from the host, ahead of that stream.
  bool kernels_only = false;
  /// The caller's stream is capturing: no marks, no waits.
  bool capturing = false;
  Where where{};
};

/// A caching pool. pool_state.cpp has its accounts and lifetime, pool_search.cpp finds the memory
/// for a request, and pool_return.cpp gives slabs back.
class PoolState final : public PoolBase {
 public:
  PoolState(MemoryContext& context, const PoolOptions& options, Source source, const Where& where);

  MemoryContext& context() const noexcept { return m_context; }
  MemoryKind memory_kind() const noexcept override { return m_kind; }
  const char* space_name() const noexcept { return m_space_name.c_str(); }
  bool caches() const noexcept { return m_caching; }
  /// Whether dropped workspaces go to their stream's cache.
  bool caches_on_streams() const noexcept { return m_caching && !m_poisons; }
  Arena& arena() noexcept { return m_arena; }
  std::vector<Ref<Block>> held_blocks();

  /// Throws OutOfMemory. During a capture the graph holds the block too.
  Ref<Block> allocate(const Request& request, const char* call);
  /// Where kernels hold their Views, counts one at the cap until the next mark.
  void count_view(const Block& block);
  void count_pending(std::size_t size) noexcept;
  /// Takes back a block whose work has finished.
  void give(Block* block, bool was_pending) noexcept;

  PoolStats stats() override;
  void make_default() override { m_context.default_pools.replace(*this); }
  bool is_default() const noexcept { return m_role == Role::is_default; }
  enum class Role : std::uint8_t { users, is_default, replaced };
  void set_role(Role role) noexcept;
  /// For a cap that a setting has given, although it equals the default one.
  void make_cap_hard() noexcept { m_cap_is_set = true; }

  void release_unused() override;
  /// Frees the empty slabs, and starts a new peak. The caller keeps captures away.
  void trim();
  /// Whether so much is reserved that more than max_cached_bytes might be unused.
  bool may_cache_too_much() const noexcept;
  /// Frees unused memory above max_cached_bytes. Unless it `may_wait`, not on a busy device.
  void return_excess(bool may_wait);
  /// Whether it has memory that no handle holds, and that it can free without calling user code.
  bool can_spare_memory();

  bool flush_thread_caches() noexcept { return m_thread_caches.flush(m_arena); }
  void retire() noexcept override;

 private:
  Block* take(const Request& request, std::size_t size);
  Block* take_from_arena(std::size_t size);
  Block* take_free(std::size_t size);
  Block* wait_at_cap(const Request& request, std::size_t size);
  std::size_t run_ahead(std::size_t size) const noexcept;
  bool is_far_ahead(std::size_t size) const noexcept;
  void keep_pace(const Request& request, std::size_t size);
  bool must_wait(const Request& request, std::size_t size);
  Block* take_or_grow(const Request& request, std::size_t size);
  bool may_grow(std::size_t size, std::size_t need);
  Block* take_for_loop(std::size_t size);
  Block* take_at_bound(std::size_t size);
  Block* grow(const Request& request, std::size_t size);
  Block* recover(const Request& request, std::size_t size);
  Block* lease(Block* block, const Request& request) noexcept;
  [[noreturn]] void refuse(const Request& request, std::string_view cause);

  std::string largest_holders();
  std::size_t max_cached_bytes() const noexcept;
  bool return_empty_slabs(const char* label, std::size_t bytes = SIZE_MAX);
  void require_usable() const;
  void add_weight(std::size_t size) noexcept;

  MemoryContext& m_context;
  PoolOptions m_options;
  MemoryKind m_kind;
  std::size_t m_device_capacity;
  std::string m_space_name;
  bool m_host_writable;
  bool m_caching;
  bool m_poisons;
  bool m_cap_is_set;
  std::atomic<Role> m_role{Role::users};
  Turn::Holder m_starving{};   // is out of memory, and gets what comes back
  Turn::Holder m_returning{};  // frees slabs, which are meanwhile neither empty nor room
  std::shared_ptr<Upstream> m_upstream;
  std::shared_ptr<PendingBytes> m_pending_by_size = std::make_shared<PendingBytes>();
  SlabPolicy m_policy;
  Arena m_arena;
  ThreadCaches m_thread_caches;
  PeakCounter m_taken;  // in use, or cached by a stream
  PeakCounter m_pending;
};

}  // namespace tether::detail
