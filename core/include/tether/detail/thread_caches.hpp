#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <tether/detail/arena.hpp>
#include <tether/detail/chain.hpp>
#include <vector>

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
  static constexpr std::size_t count = 16;
  static constexpr std::size_t max_block_size = std::size_t{4} << 20U;
  static constexpr std::size_t max_sizes = 16;

  struct Bin {
    std::size_t size = 0;
    Chain blocks;
  };
  struct alignas(64) Cache {
    std::mutex mutex;
    std::vector<Bin> bins;

    Bin* find(std::size_t size) noexcept;
    bool flush(Arena& arena) noexcept;
  };

  std::array<Cache, count> m_caches;
};

}  // namespace tether::detail
