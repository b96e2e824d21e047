#include "runtime/registry.hpp"

#include <pthread.h>

#include <tether/detail/handle.hpp>
#include <tether/error.hpp>

#include "kokkos/lifecycle.hpp"
#include "runtime/runtime.hpp"
#include "runtime/teardown.hpp"

namespace tether::detail {
namespace {

std::atomic<Registry*> g_current{nullptr};
std::atomic<bool> g_forked{false};

// Every use of Tether links this file, so a static link cannot drop the registration.
[[maybe_unused]] const bool g_registered = [] {
  // A child that starts Kokkos by itself, as a daemon does, is a process like any other.
  pthread_atfork(nullptr, nullptr, [] { g_forked = g_forked || kokkos::is_initialized(); });
  kokkos::register_finalize([] { Registry::current().finalize_with_kokkos(); });
  return true;
}();

}  // namespace

Registry::Registry(std::optional<Settings> settings) : m_settings(settings) {}

Registry::~Registry() {
  for (const Runtime* runtime : runtimes()) delete runtime;
}

Registry& Registry::current() noexcept {
  static auto* const process = new Registry;  // NOLINT(bugprone-unhandled-exception-at-new)
  Registry* const replacement = g_current.load(std::memory_order_acquire);
  return replacement != nullptr ? *replacement : *process;
}

void Registry::set_current(Registry* registry) noexcept { g_current = registry; }

bool Registry::in_forked_child() noexcept { return g_forked.load(); }

Settings Registry::settings() {
  std::unique_lock lock(m_mutex);
  if (m_settings) return *m_settings;
  lock.unlock();  // reading may call the error handler
  const Settings read = Settings::from_environment();
  lock.lock();
  return m_settings.emplace(read);
}

Runtime& Registry::runtime(int slot, DriverFactory factory) {
  std::atomic<Runtime*>& place = m_runtimes.at(static_cast<std::size_t>(slot));
  Runtime* found = place.load(std::memory_order_acquire);
  if (found != nullptr) return *found;
  const Settings chosen = settings();
  auto made = std::make_unique<Runtime>(*this, factory(), chosen);
  return place.compare_exchange_strong(found, made.get()) ? *made.release() : *found;
}

std::vector<Runtime*> Registry::runtimes() const {
  std::vector<Runtime*> started;
  for (Runtime* runtime : m_runtimes) {
    if (runtime != nullptr) started.push_back(runtime);
  }
  return started;
}

Stats Registry::stats() {
  std::size_t cached = 0;
  for (Runtime* runtime : runtimes()) cached += runtime->bytes_cached_by_streams(nullptr);
  Stats stats{memory_stats(m_totals.taken, m_totals.pending, m_totals.reserved, cached),
              m_totals.instances.now(),
              m_totals.streams.now(),
              m_totals.events.now(),
              m_totals.instances.peak(),
              m_totals.streams.peak(),
              m_totals.events.peak()};
  // Surviving handles are shells: their memory went with the pools.
  if (!alive(Phase::workspaces)) stats.bytes_in_use = stats.bytes_pending = 0;
  return stats;
}

void Registry::finalize() {
  if (in_forked_child()) return;
  std::unique_lock lock(m_mutex);
  if (m_finalizer == std::this_thread::get_id()) return;
  if (m_finalizer != std::thread::id{}) {
    // The other thread waits for this one's collection to end.
    if (!CaptureGate::in_passage()) m_done.wait(lock, [&] { return finalized(); });
    return;
  }
  m_finalizer = std::this_thread::get_id();
  lock.unlock();
  run_phases();
  lock.lock();
  m_finalized = true;
  m_done.notify_all();
}

void Registry::run_phases() {
  HeldList held;
  const auto on_each = [&](void (Teardown::*step)()) {
    for (Runtime* runtime : runtimes()) (Teardown(*runtime, held).*step)();
  };

  m_hooks.run(Phase::instances);
  m_collecting = false;
  m_gate.close();
  on_each(&Teardown::wait);
  on_each(&Teardown::kept_objects);
  m_phases_torn = 1;
  on_each(&Teardown::instances);

  m_hooks.run(Phase::workspaces);
  on_each(&Teardown::wait);
  on_each(&Teardown::resources);
  on_each(&Teardown::wait);  // users' destructors may have submitted work
  m_phases_torn = 2;
  on_each(&Teardown::memory);

  m_hooks.run(Phase::streams);
  on_each(&Teardown::wait);
  m_phases_torn = 3;
  on_each(&Teardown::streams);

  if (!held.empty()) held.report(settings().held_report);
}

void Registry::finalize_with_kokkos() {
  if (in_forked_child()) return;
  finalize();
  for (Runtime* runtime : runtimes()) runtime->release_survivors_spaces();
}

Runtime& find_runtime(int slot, DriverFactory factory, Phase phase, const char* call) {
  Registry& registry = Registry::current();
  if (!registry.alive(phase)) fail_finalized(call);
  if (Registry::in_forked_child()) {
    fail(call, "this process was forked from one that runs Kokkos. Fork before Kokkos::initialize");
  }
  if (!kokkos::is_initialized()) {
    fail(call, "Kokkos is not initialised. Call Kokkos::initialize first");
  }
  return registry.runtime(slot, factory);
}

}  // namespace tether::detail
