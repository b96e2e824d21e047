#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <tether/detail/arena.hpp>
#include <tether/detail/gauge.hpp>
#include <tether/detail/loop_detector.hpp>
#include <tether/detail/thread_caches.hpp>
#include <tether/detail/upstream.hpp>
#include <tether/stats.hpp>

namespace tether::detail {

struct Request {
  std::size_t bytes = 0;
  std::string_view label;
  /// The stream whose cache may serve the request.
  StreamState* stream = nullptr;
  /// The caller's stream is capturing: no marks, no waits.
  bool capturing = false;
};

/// Where a View's execution space runs, if it was given one.
struct Placement {
  int device = default_device;
  void* stream = nullptr;
};

/// A caching pool: finds, waits for or grows the memory for a request.
class PoolState final : public Object {
 public:
  PoolState(Runtime& runtime, const PoolOptions& options, Source source, const Where& where);
  static Ref<PoolState> create(Runtime& runtime, PoolOptions options, Source source,
                               const Where& where);

  const char* space_name() const noexcept { return m_space_name.c_str(); }
  bool pinned() const noexcept { return m_options.pinned; }
  /// Stream order does not protect such memory from its next user.
  bool host_writable() const noexcept { return m_host_writable; }
  bool caches() const noexcept { return m_caching; }
  /// Whether dropped workspaces go to their stream's cache.
  bool caches_on_streams() const noexcept { return m_caching && !m_poisons; }

  /// Returns a leased block, ready for Block::open. Throws OutOfMemory.
  Block* take(const Request& request);
  /// The block of a View, from `pool` or, if that is null, from the default one.
  static Ref<Block> take_for_view(Runtime& runtime, PoolState* pool, bool pinned,
                                  const Placement& placement, Request request);

  void count_pending(std::size_t size) noexcept;
  /// Takes back a block whose work has finished.
  void give(Block* block, bool was_pending) noexcept;

  PoolStats stats();
  void release_unused();
  /// Frees the slabs that are wholly unused.
  void trim();
  bool flush_thread_caches() noexcept { return m_thread_caches.flush(m_arena); }
  Arena& arena() noexcept { return m_arena; }

  /// For finalize: destroys the objects attached to blocks, and says whether there was one.
  bool drop_attachments(bool of_held_blocks);
  void retire() noexcept override;

 private:
  class Ballast;

  Block* take_free(std::size_t size);
  Block* take_free_or_collect(const Request& request, std::size_t size);
  Block* take_or_grow(const Request& request, std::size_t size);
  Block* take_from_streams(std::size_t size);
  Block* take_or_make_room(std::size_t size);
  Block* take_any_fit(std::size_t size);
  Block* wait_for_free(const Request& request, std::size_t size, std::size_t pending,
                       const char* label);
  Block* grow(const Request& request, std::size_t size);
  Block* recover(const Request& request, std::size_t size);
  Block* lease(Block* block, const Request& request) noexcept;
  void require_usable() const;
  void add_pressure(std::size_t size) noexcept;
  [[noreturn]] void refuse(const Request& request, std::string_view cause);

  PoolOptions m_options;
  std::string m_space_name;
  bool m_host_writable;
  bool m_caching;
  bool m_poisons;
  std::unique_ptr<Upstream> m_upstream;
  Arena m_arena;
  /// Small blocks have kept large slabs from going back, so requests now take snug ones.
  std::atomic<bool> m_fragmented{false};
  LoopDetector m_exchanges;
  ThreadCaches m_thread_caches;
  Gauge m_taken;  // in use, or cached by a stream
  Gauge m_pending;
  std::shared_ptr<std::atomic<std::size_t>> m_ballast =
      std::make_shared<std::atomic<std::size_t>>();
};

}  // namespace tether::detail
