// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <iosfwd>
#include <memory>
#include <mutex>
#include <optional>
#include <tether/backend.hpp>
#include <tether/stats.hpp>
#include <thread>
#include <vector>

#include "base/process.hpp"
#include "base/settings.hpp"
#include "device/capture_gate.hpp"
#include "registry/hooks.hpp"

namespace tether::detail {

class Runtime;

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

  /// A back end is known by its factory, and starts at the first call.
  Runtime& runtime(DriverFactory factory);
  /// Null if that back end has not started.
  Runtime* started(DriverFactory factory) const noexcept;
  /// In the order of their start.
  std::vector<Runtime*> runtimes() const;
  Settings settings();

  Hooks& hooks() noexcept { return m_hooks; }
  CaptureGate& gate() noexcept { return m_gate; }
  Process& process() noexcept { return m_process; }
  Stats stats();

  bool finalized() const noexcept { return m_finalized.load(); }
  void finalize();
  /// Also destroys the Kokkos objects that surviving spaces point to.
  void finalize_with_kokkos();
  bool kokkos_finalized() const noexcept { return m_kokkos_finalized.load(); }

 private:
  struct Started {
    DriverFactory factory = nullptr;
    std::shared_ptr<Runtime> runtime;
  };

  void run_phases();

  Process m_process;
  Hooks m_hooks;
  CaptureGate m_gate;
  std::array<Started, 8> m_started{};  // room for every back end
  std::atomic<std::size_t> m_count{0};
  std::recursive_mutex m_starting;
  std::atomic<bool> m_finalized{false};
  std::atomic<bool> m_kokkos_finalized{false};

  std::mutex m_mutex;
  std::condition_variable m_done;
  std::optional<Settings> m_settings;
  std::thread::id m_finalizer;
};

}  // namespace tether::detail
