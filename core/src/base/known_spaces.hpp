// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

namespace tether::detail {

class InstanceBase;

/// Kokkos Tools name a GPU space by a number. This table leads from that number to the stream, for
/// the spaces that Tether holds. It forgets the others, because Kokkos uses their numbers again.
class KnownSpaces {
 public:
  struct Space {
    void* stream = nullptr;
    /// The instance that lent the space. Null for a space that Tether did not make.
    InstanceBase* lender = nullptr;
  };

  static void set(std::uint32_t id, const Space& space) noexcept {
    if (id == 0 || id >= ids) return;
    s_entries[id].stream.store(space.stream, std::memory_order_relaxed);
    s_entries[id].lender.store(space.lender, std::memory_order_release);
  }

  static void forget(std::uint32_t id) noexcept { set(id, {nullptr, nullptr}); }

  /// A space on the null stream counts as unknown.
  static std::optional<Space> find(std::uint32_t id) noexcept {
    if (id >= ids) return std::nullopt;
    InstanceBase* const lender = s_entries[id].lender.load(std::memory_order_acquire);
    void* const stream = s_entries[id].stream.load(std::memory_order_relaxed);
    if (stream == nullptr) return std::nullopt;
    return Space{stream, lender};
  }

  /// Kokkos Tools have 17 bits for the number.
  static constexpr std::uint32_t ids = 1U << 17U;

 private:
  struct Entry {
    std::atomic<void*> stream;
    std::atomic<InstanceBase*> lender;
  };

  static inline std::array<Entry, ids> s_entries{};
};

}  // namespace tether::detail
