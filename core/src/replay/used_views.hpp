// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "memory/context.hpp"
#include "replay/graph_arena.hpp"
#include "replay/held_view.hpp"

namespace tether::detail {

/// Finds the Views and blocks from before a capture that its work uses, and holds them.
///
/// Most Views are seen as the function copies them into a lambda. But Kokkos does not count its own
/// copies of a functor, and deep_copy and libraries take bare pointers. So the arguments of the
/// work are searched for addresses too.
class UsedViews {
 public:
  /// Call it before the function runs. The function cannot reach a View that is already replaced,
  /// so an address of that View is a leftover, such as in the padding of a functor.
  void ignore_replaced_views();
  void ignore(std::shared_ptr<HeldView> view) { m_ignored.insert(std::move(view)); }
  void add_copied(void* record);
  /// Keeps a View that the function destroys, until it is known whether the work uses it.
  void add_ending(void* record);
  void add_address(const void* address);
  void add_addresses_in(std::span<const std::byte> bytes);
  /// Work was queued, and may use the Views that have been copied so far.
  void note_work() noexcept { ++m_work; }

  /// Finds the owners of the addresses that were added since the last call. Returns their blocks,
  /// apart from those of the `arena`.
  std::vector<Ref<Block>> resolve(MemoryContext& memory, const GraphArena& arena);

  /// Whether work that is already queued may use that View.
  bool used_by_work(void* record) const;
  /// The same for the View or the temporary that contains `address`.
  bool used_by_work(MemoryContext& memory, const GraphArena& arena, const void* address) const;
  std::vector<std::shared_ptr<HeldView>> used() const;

 private:
  static constexpr std::size_t never = SIZE_MAX;

  struct Entry {
    std::shared_ptr<HeldView> view;
    /// The number of the first piece of work that may use it.
    std::size_t first_work = never;
  };

  void add(std::shared_ptr<HeldView> view, std::size_t first_work);

  std::vector<Entry> m_entries;
  std::unordered_map<void*, std::size_t> m_index;  // by record
  std::unordered_set<std::shared_ptr<HeldView>> m_ignored;
  std::unordered_set<const std::byte*> m_addresses;
  std::size_t m_work = 0;
};

/// Each word of `bytes` that is not null, as an address.
std::vector<const void*> addresses_in(std::span<const std::byte> bytes);

/// The label of the View that contains `address`, or nothing.
std::string label_of_view_at(MemoryContext& memory, const void* address);

}  // namespace tether::detail
