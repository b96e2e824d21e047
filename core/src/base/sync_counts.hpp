// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace tether::detail {

/// Counts the events and fences of each stream. After either, other streams may legally use any
/// block that the stream holds, so stream order alone no longer protects that block.
///
/// It goes by the native handle, which all instances and Kokkos spaces on a stream share. Streams
/// whose handles collide in the table only make each other more careful.
class SyncCounts {
 public:
  static void note(const void* stream) noexcept { ++slot(stream); }
  static void note_global_fence() noexcept { ++s_global; }
  static std::uint32_t of(const void* stream) noexcept { return slot(stream) + s_global; }

 private:
  static std::atomic<std::uint32_t>& slot(const void* stream) noexcept {
    constexpr std::uint64_t mixer = 0x9e3779b97f4a7c15;
    return s_streams[reinterpret_cast<std::uintptr_t>(stream) * mixer >> 52U];
  }

  static inline std::array<std::atomic<std::uint32_t>, 1U << 12U> s_streams{};
  alignas(64) static inline std::atomic<std::uint32_t> s_global{0};
};

}  // namespace tether::detail
