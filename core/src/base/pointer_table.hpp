// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/tuning.hpp"

namespace tether::detail {

/// Finds what belongs to an allocation whose user has only its address. An empty T means none.
template <class T>
class PointerTable {
 public:
  void insert(const void* data, T value) {
    Part& part = part_of(data);
    const std::lock_guard lock(part.mutex);
    std::swap(part.values[data], value);
  }

  T find(const void* data) {
    Part& part = part_of(data);
    const std::lock_guard lock(part.mutex);
    const auto found = part.values.find(data);
    return found == part.values.end() ? T{} : found->second;
  }

  T extract(const void* data) noexcept {
    Part& part = part_of(data);
    const std::lock_guard lock(part.mutex);
    const auto node = part.values.extract(data);
    return node.empty() ? T{} : std::move(node.mapped());
  }

 private:
  struct alignas(64) Part {
    std::mutex mutex;
    std::unordered_map<const void*, T> values;
  };

  Part& part_of(const void* data) noexcept {
    // Slabs begin at multiples of 2 MB, so the low bits alone would all choose one part.
    constexpr std::uint64_t mixer = 0x9e3779b97f4a7c15;
    return m_parts[(reinterpret_cast<std::uintptr_t>(data) * mixer >> 56U) % m_parts.size()];
  }

  std::array<Part, tuning::unshared_threads> m_parts;
};

}  // namespace tether::detail
