#pragma once

#include <memory>
#include <mutex>
#include <tether/detail/stream_state.hpp>
#include <unordered_map>
#include <vector>

#include "device/events.hpp"

namespace tether::detail {

/// Owns the Kokkos GPU spaces that Tether made, and lends them to streams.
class SpaceCache {
 public:
  SpaceCache(Driver& driver, Events& events);

  /// Lends an object bound to `stream`. Drop the loan only after its work has finished.
  /// Returns null if there is no spare and `may_make` is false.
  std::shared_ptr<SpaceObject> lend(const StreamState& stream, bool may_make);
  /// Null if the space is not one of Tether's.
  SpaceObject* find(const void* identity);
  /// Destroys the spares, which waits for the device.
  void trim() noexcept;

 private:
  std::unique_ptr<SpaceObject> make(const StreamState& stream);
  void give(SpaceObject* space, int device) noexcept;

  Driver& m_driver;
  Events& m_events;
  std::recursive_mutex m_making;  // Kokkos's constructor writes unguarded statics
  std::mutex m_mutex;
  std::vector<std::vector<std::unique_ptr<SpaceObject>>> m_spares;  // by device
  std::unordered_map<const void*, SpaceObject*> m_by_identity;
};

}  // namespace tether::detail
