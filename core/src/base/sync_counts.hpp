// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/stream_hash.hpp"

namespace tether::detail {

/// Counts the events and fences of each stream. After either, other streams may legally use any
/// block that the stream holds, so stream order alone no longer protects that block.
///
/// It goes by the native handle, which all instances and Kokkos spaces on a stream share.
class SyncCounts {
 public:
  static void note(const void* stream) noexcept { ++slot(stream).syncs; }
  static void note_global_fence() noexcept { ++s_global; }

  static std::uint32_t of(const void* stream) noexcept { return slot(stream).syncs + s_global; }

  /// Another stream waits for an event of `stream`. Until `stream` gets new work, the other one may
  /// also use the blocks that `stream` allocates next.
  static void note_follower(const void* stream) noexcept {
    slot(stream).ahead = nullptr;
    slot(stream).has_follower = true;
  }

  static void note_work(const void* stream) noexcept {
    std::atomic<const void*>& ahead = slot(stream).ahead;
    if (ahead.load(std::memory_order_relaxed) != stream) ahead = stream;
  }

  static bool is_followed(const void* stream) noexcept {
    return slot(stream).has_follower && slot(stream).ahead != stream;
  }

 private:
  struct Slot {
    std::atomic<std::uint32_t> syncs;
    std::atomic<bool> has_follower;
    /// A stream of this slot that has had work since the last wait for any of them.
    std::atomic<const void*> ahead;
  };

  static Slot& slot(const void* stream) noexcept { return s_slots[slot_of_stream(stream)]; }

  static inline std::array<Slot, stream_slots> s_slots{};
  alignas(64) static inline std::atomic<std::uint32_t> s_global{0};
};

}  // namespace tether::detail
