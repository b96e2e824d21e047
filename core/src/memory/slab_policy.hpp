#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <set>
#include <vector>

#include "memory/arena.hpp"

namespace tether::detail {

/// How large a pool's slabs are, and how much it may reserve.
///
/// Small blocks share 2 MB slabs, and a large block has a slab to itself, so that no block keeps
/// much more than its own size from going back. The pool grows freely up to its bound. There it
/// returns its empty slabs, and remembers the sizes that they held. A request a little above such
/// a size is growing, and gets headroom. A request of just that size belongs to a loop: when the
/// pool is next at its bound, it is cut from a larger slab, and no slab goes back for it.
class SlabPolicy {
 public:
  /// `capacity` is the most that the pool could ever reserve.
  explicit SlabPolicy(std::size_t capacity) noexcept : m_capacity(capacity) {}

  /// The least slab for a block of `size`, and the one with headroom.
  static std::size_t exact_slab(std::size_t size) noexcept;
  static std::size_t roomy_slab(std::size_t size) noexcept;
  /// Which of those to make.
  std::size_t new_slab(std::size_t size, std::size_t slack);

  /// Notes the bytes in use and pending.
  void note_need(std::size_t bytes) noexcept;
  /// The most to reserve, if `need` were noted too.
  std::size_t bound(std::size_t need) const noexcept;
  /// How much may lie unused behind large blocks, so that empty slabs can always restore the bound.
  std::size_t slack_budget() const noexcept;

  void note_returned(const std::vector<Slab>& slabs);
  bool was_returned(std::size_t size);
  /// Forgets the past.
  void reset(std::size_t need) noexcept;

 private:
  std::size_t m_capacity;
  std::atomic<std::size_t> m_peak{0};
  std::mutex m_mutex;
  std::set<std::size_t> m_returned;
};

}  // namespace tether::detail
