#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <tether/detail/lane.hpp>
#include <unordered_map>

namespace tether::detail {

/// What makes two wraps the same. Never a stream's address: those come back.
struct LaneKey {
  enum class Of : std::uint8_t { stream_id, null_stream_of_device, kokkos_space };

  Of of = Of::stream_id;
  std::uint64_t value = 0;

  bool operator==(const LaneKey&) const = default;
};

struct LaneEntry {
  LaneKey key;
  Ref<Lane> lane;
  std::size_t users = 0;
  std::list<LaneEntry>::iterator position;
};

/// Remembers the lanes of borrowed streams and foreign spaces, also while no instance uses them.
class LaneTable {
 public:
  static constexpr std::size_t max_idle = 64;

  /// Counts one more user of the entry, if there is one.
  LaneEntry* enter(const LaneKey& key);
  /// The same, with `lane` for an entry that is still missing.
  LaneEntry& enter(const LaneKey& key, Ref<Lane> lane);
  void leave(LaneEntry& entry) noexcept;
  void forget_idle() noexcept;

 private:
  struct Hash {
    std::size_t operator()(const LaneKey& key) const noexcept { return key.value; }
  };

  LaneEntry& add_user(LaneEntry& entry) noexcept;
  void keep_idle(std::size_t count) noexcept;

  std::mutex m_mutex;
  std::list<LaneEntry> m_used;
  std::list<LaneEntry> m_idle;  // oldest first
  std::unordered_map<LaneKey, LaneEntry*, Hash> m_index;
};

}  // namespace tether::detail
