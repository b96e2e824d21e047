// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <tether/detail/interfaces.hpp>
#include <vector>

namespace tether::detail {

class MemoryContext;
class PoolState;

/// The pools that Views and instances take when given none: one of each kind on each device.
class DefaultPools {
 public:
  DefaultPools(MemoryContext& context, int device_count);
  ~DefaultPools();

  /// Tether's own pools last until finalize, and need no count. A user's is put in `holder`.
  PoolState& get(int device, MemoryKind kind, Ref<PoolState>& holder);
  void replace(PoolState& pool);
  /// For finalize. Not thread-safe.
  void release(int device) noexcept;

 private:
  struct Place {
    std::atomic<PoolState*> own{nullptr};
    std::atomic<bool> replaced{false};
    Ref<PoolState> users;
  };

  Ref<PoolState> make(int device, MemoryKind kind);

  MemoryContext& m_context;
  std::mutex m_mutex;
  std::vector<std::array<Place, 3>> m_places;  // by device and kind
};

}  // namespace tether::detail
