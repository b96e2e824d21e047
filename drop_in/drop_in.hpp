#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/pointer_table.hpp"
#include "base/settings.hpp"
#include "memory/block.hpp"

namespace tether::detail {

class Registry;
class Runtime;

/// Serves one vendor's allocation calls from the default pools. It knows no vendor's header.
/// Any thread may call it at any time, and nothing here throws.
class DropIn {
 public:
  enum class Outcome : std::uint8_t { done, pass_on, out_of_memory, invalid };
  /// Which memory a free may be given.
  enum class Frees : std::uint8_t { device, pinned, any };

  explicit DropIn(DriverFactory factory) noexcept;

  Outcome allocate(void** data, std::size_t bytes, MemoryKind kind) noexcept;
  Outcome free(void* data, Frees frees) noexcept;
  /// Calls `fence` in the mode where a free waits for the device, unless that would spoil a
  /// capture.
  void fence_if_asked(const std::function<void()>& fence) noexcept;

  /// What the current device would have free in addition, if the default pool gave back all it can.
  std::size_t unused_bytes() noexcept;
  /// Gives that back, and says whether there was any.
  bool make_room() noexcept;
  /// Whether an IPC handle for `data` would name the start of its allocation.
  bool may_export(const void* data) noexcept;

  /// Call before a capture begins, and end_capture if that fails. A `stream` that is another on
  /// each thread is `per_thread`.
  void begin_capture(void* stream, bool per_thread) noexcept;
  void end_capture(void* stream) noexcept;
  bool has_captures() const noexcept { return m_capture_count != 0; }

  /// Forgets all memory of the current device, which is about to be reset.
  void before_reset() noexcept;
  /// From now on it serves nothing. With caching off, it returns all that is freed.
  void at_exit() noexcept;
  void in_forked_child() noexcept { m_forked = m_runtime != nullptr; }
  /// Leaves all calls to another copy, or to the vendor.
  void stand_down() noexcept { m_serving = false; }

  bool reached() const noexcept { return m_served + m_passed_on != 0; }
  /// Without TETHER_STATS it stops at 1, so that threads share no counter.
  std::size_t served() const noexcept { return m_served; }
  std::size_t passed_on() const noexcept { return m_passed_on; }
  void count_passed_on() noexcept;

 private:
  struct Capture {
    void* stream;
    std::thread::id thread;
    bool per_thread;
  };

  Runtime* start() noexcept;
  /// Null unless the pools are in use.
  Runtime* running() const noexcept;
  Outcome take(Runtime& runtime, void** data, std::size_t bytes, MemoryKind kind);
  void drop(Runtime& runtime, Ref<Block> block);
  std::vector<void*> captured_by_this_thread() noexcept;
  bool outlast_captures() noexcept;

  DriverFactory m_factory;
  Registry& m_registry;
  std::once_flag m_started;
  std::atomic<Runtime*> m_runtime{nullptr};
  std::atomic<bool> m_serving{true};
  std::atomic<bool> m_lost{false};  // a reset took the slabs from under the pools
  std::atomic<bool> m_exiting{false};
  bool m_forked = false;
  PointerTable<Ref<Block>> m_blocks;

  std::mutex m_mutex;
  std::vector<Capture> m_captures;
  std::atomic<std::size_t> m_capture_count{0};

  std::atomic<std::size_t> m_served{0};
  std::atomic<std::size_t> m_passed_on{0};
};

}  // namespace tether::detail
