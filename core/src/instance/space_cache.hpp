// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "memory/context.hpp"

namespace tether::detail {

/// Owns the Kokkos GPU spaces that Tether made, and lends them to streams.
class SpaceCache {
 public:
  explicit SpaceCache(MemoryContext& memory);

  /// Lends an object bound to `stream`. Drop the loan only after its work has finished.
  /// Returns null if there is no spare and `may_make` is false.
  std::shared_ptr<SpaceObject> lend(const StreamState& stream, bool may_make);
  /// Destroys the spares, which waits for the device.
  void trim() noexcept;

  /// Keeps an object until Kokkos's own finalize, for a copy of a space or a graph that may outlive
  /// us.
  void keep_for_survivor(std::shared_ptr<SpaceObject> space) {
    const std::lock_guard lock(m_mutex);
    m_survivors.push_back(std::move(space));
  }
  void release_survivors() noexcept;

 private:
  std::unique_ptr<SpaceObject> make(const StreamState& stream);
  void give(SpaceObject* space, int device) noexcept;

  MemoryContext& m_memory;
  Driver& m_driver;
  std::recursive_mutex m_making;  // Kokkos's constructor writes unguarded statics
  std::mutex m_mutex;
  std::vector<std::vector<std::unique_ptr<SpaceObject>>> m_spares;  // by device
  std::vector<std::shared_ptr<SpaceObject>> m_survivors;
};

}  // namespace tether::detail
