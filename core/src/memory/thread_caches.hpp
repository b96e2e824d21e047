// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "base/object_queue.hpp"
#include "base/tuning.hpp"
#include "memory/arena.hpp"

namespace tether::detail {

/// Small blocks whose work has finished, kept whole for the thread that allocated them, so
/// that threads which repeat a step share no lock.
class ThreadCaches {
 public:
  static std::uint8_t of_this_thread() noexcept;

  Block* take(std::size_t size) noexcept;
  /// Keeps the block, or passes it to the arena.
  void give(Block* block, Arena& arena) noexcept;
  /// Passes every block to the arena, and says whether there was one.
  bool flush(Arena& arena) noexcept;

 private:
  struct Bin {
    std::size_t size = 0;
    ObjectQueue blocks;
  };
  struct alignas(64) Cache {
    std::mutex mutex;
    std::vector<Bin> bins;

    Bin* find(std::size_t size) noexcept;
    bool flush(Arena& arena) noexcept;
  };

  std::array<Cache, tuning::unshared_threads> m_caches;
};

}  // namespace tether::detail
