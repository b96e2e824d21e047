#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <tether/backend.hpp>
#include <tether/detail/gauge.hpp>
#include <tether/stats.hpp>
#include <thread>
#include <vector>

#include "base/settings.hpp"
#include "device/capture_gate.hpp"
#include "runtime/hooks.hpp"

namespace tether::detail {

struct Totals {
  Gauge instances, streams, events;
  Gauge taken, pending, reserved;
};

/// All of Tether's state: the hooks, and a Runtime for each back end in use.
class Registry {
 public:
  /// Without settings, it reads the environment when a back end starts.
  explicit Registry(std::optional<Settings> settings = {});
  /// Only for a finalized registry whose handles are gone.
  ~Registry();

  /// The registry that public calls use. The process's own is never destructed.
  static Registry& current() noexcept;
  /// Lets a test put its own in place. Null restores the process's.
  static void set_current(Registry* registry) noexcept;
  static bool in_forked_child() noexcept;

  Runtime& runtime(int slot, DriverFactory factory);
  std::vector<Runtime*> runtimes() const;
  Settings settings();

  Hooks& hooks() noexcept { return m_hooks; }
  CaptureGate& gate() noexcept { return m_gate; }
  Totals& totals() noexcept { return m_totals; }
  Stats stats();

  /// Whether the objects of `phase` are still there.
  bool alive(Phase phase) const noexcept { return m_phases_torn.load() <= static_cast<int>(phase); }
  /// False once finalize has taken over from the collectors.
  bool collecting() const noexcept { return m_collecting.load(); }
  bool finalized() const noexcept { return m_finalized.load(); }

  void finalize();
  /// Also destroys the Kokkos objects that surviving spaces point to.
  void finalize_with_kokkos();

 private:
  void run_phases();

  Hooks m_hooks;
  CaptureGate m_gate;
  Totals m_totals;
  std::array<std::atomic<Runtime*>, 4> m_runtimes{};
  std::atomic<int> m_phases_torn{0};
  std::atomic<bool> m_collecting{true};
  std::atomic<bool> m_finalized{false};

  std::mutex m_mutex;
  std::condition_variable m_done;
  std::optional<Settings> m_settings;
  std::thread::id m_finalizer;
};

}  // namespace tether::detail
