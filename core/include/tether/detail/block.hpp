#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <tether/detail/driver.hpp>
#include <tether/detail/object.hpp>
#include <vector>

namespace tether::detail {

class PoolState;

inline constexpr std::size_t block_alignment = 256;
inline constexpr const char* workspace_label = "Tether::workspace";

/// The Kokkos record of a View. It lasts until its block is collected, so that finalize can
/// reach it while other threads drop Views.
struct ViewPayload : Payload {
  virtual std::string label() const = 0;
  /// Raises a live count for good: Kokkos aborts when one reaches zero after its finalize.
  virtual bool pin() noexcept = 0;
};

/// A range of a slab. It is free in its pool, or leased: in use, cached by a stream, or pending.
/// Aligned so that threads on their own blocks share no cache line.
class alignas(64) Block final : public Object {
 public:
  Block(PoolState& pool, std::byte* data, std::size_t size) noexcept;
  ~Block() override;

  PoolState& pool() const noexcept { return m_pool; }
  void* data() const noexcept { return m_data; }
  std::size_t size() const noexcept { return m_size; }
  std::size_t bytes_asked() const noexcept { return m_asked; }
  const StreamState* stream() const noexcept { return m_stream.get(); }
  ViewPayload* view() const noexcept { return m_view.get(); }

  /// Hands the block to its first holder. With a stream it is a workspace of that stream.
  Ref<Block> open(std::size_t asked, StreamState* stream, const Where& where) noexcept;
  void set_view(std::unique_ptr<ViewPayload> view) noexcept { m_view = std::move(view); }

  /// From now on, the block waits for all streams.
  void share() noexcept { m_shared.store(true, std::memory_order_relaxed); }
  void attach(std::unique_ptr<Payload> object);

  Wait wait() const noexcept override;
  bool plain() const noexcept override;
  void dispose() noexcept override;

 private:
  friend class Arena;
  friend class PoolState;
  friend class StreamCache;
  friend class ThreadCaches;

  void dropped() noexcept override;
  /// Queues a block that no handle holds.
  void make_pending() noexcept;

  PoolState& m_pool;

  // Guarded by the arena's lock.
  std::byte* m_data;
  std::size_t m_size;
  std::size_t m_slab_size;
  Block* m_left = nullptr;
  Block* m_right = nullptr;
  bool m_free = false;
  std::vector<std::unique_ptr<Payload>> m_attached;

  // Valid while leased.
  Ref<Object> m_lease;  // keeps the pool
  Ref<StreamState> m_stream;
  std::unique_ptr<ViewPayload> m_view;
  std::size_t m_asked = 0;
  std::uint64_t m_epoch = 0;  // the first mark that covers a cached block's work
  std::uint32_t m_generation = 0;
  std::uint8_t m_thread_cache = 0;
  bool m_reported = false;  // to Kokkos Tools
  std::atomic<bool> m_shared{false};
  std::atomic<bool> m_has_attached{false};
};

}  // namespace tether::detail
