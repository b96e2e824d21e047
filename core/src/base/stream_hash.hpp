// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>

namespace tether::detail {

/// Each launch consults tables by its native stream handle, so those tables have fixed slots and no
/// lock. Streams that share a slot must only make each other more careful.
inline constexpr std::size_t stream_slots = std::size_t{1} << 12U;

inline std::size_t slot_of_stream(const void* stream) noexcept {
  constexpr std::uint64_t mixer = 0x9e3779b97f4a7c15;
  return reinterpret_cast<std::uintptr_t>(stream) * mixer >> 52U;
}

}  // namespace tether::detail
