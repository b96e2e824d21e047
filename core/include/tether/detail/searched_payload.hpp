// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <new>
#include <tether/detail/payload.hpp>

namespace tether::detail {

/// A Payload whose bytes a capture searches for the addresses of Views. Its memory is then zeroed
/// first. An address that the heap had left in its padding would tie the graph to a View that the
/// work does not use, and make the graph stale with that View.
struct SearchedPayload : Payload {
  // Not inline, because a compiler may remove stores that come before a constructor.
  static void* operator new(std::size_t bytes);
  static void* operator new(std::size_t bytes, std::align_val_t alignment);
  static void operator delete(void* memory) noexcept;
  static void operator delete(void* memory, std::align_val_t alignment) noexcept;
};

}  // namespace tether::detail
