// SPDX-License-Identifier: Apache-2.0
#include <dlfcn.h>

#include <Kokkos_Core.hpp>
#include <atomic>
#include <memory>
#include <string>
#include <tether/error.hpp>
#include <tether/kokkos/version.hpp>
#include <tether/stats.hpp>
#include <utility>

#include "base/sync_counts.hpp"
#include "device/recording.hpp"
#include "kokkos/global_fence.hpp"
#include "registry/program.hpp"

#if KOKKOS_VERSION >= 40000
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <impl/Kokkos_ExecSpaceManager.hpp>
#endif

namespace tether::detail::kokkos {
namespace {

void (*g_finalize)() = nullptr;
std::atomic<void (*)(bool)> g_fence{nullptr};
std::atomic<bool> g_displaced{false};
thread_local Recording* t_suspended = nullptr;

// Kokkos finalizes and fences whatever is registered as an execution space.
#if KOKKOS_VERSION >= 40000
struct Silent : Kokkos::Impl::ExecSpaceBase {
  void initialize(const Kokkos::InitializationSettings& /*settings*/) override {}
  void finalize() override { on_finalize(); }
  void static_fence(const std::string& label) override { on_fence(label); }
#else
struct Silent : Kokkos::Impl::ExecSpaceInitializerBase {
  void initialize(const Kokkos::InitArguments& /*arguments*/) override {}
  void finalize(bool /*all_spaces*/) override { on_finalize(); }
  void fence() override { on_fence(""); }
#endif
  void print_configuration(std::ostream& /*out*/, bool /*verbose*/) override {}
  virtual void on_finalize() {}
  virtual void on_fence(const std::string& /*label*/) {}
};

struct Entry final : Silent {
  void on_finalize() override {
    run_or_report("in finalize", [] { require_only_copy("Kokkos::finalize"); });
    g_finalize();
  }
  void on_fence(const std::string& label) override {
    if (Recording* recording = Recording::current()) {
      // A fence in a destructor must neither throw nor fail, so it runs outside the capture.
      recording->refuse_fence(label.empty() ? "Kokkos::fence" : label,
                              !label.empty() && fence_may_throw(label));
      run_or_report("in a fence during a capture", [&] { (t_suspended = recording)->suspend(); });
    }
    SyncCounts::note_global_fence();
    if (auto* const fence = g_fence.load()) fence(t_suspended == nullptr && fence_may_throw(label));
  }
  void print_configuration(std::ostream& out, bool /*verbose*/) override {
    tether::print_configuration(out);
  }
};

struct LastEntry final : Silent {
  void on_fence(const std::string& /*label*/) override {
    Recording* const recording = std::exchange(t_suspended, nullptr);
    if (recording == nullptr) return after_global_fence();
    run_or_report("in a fence during a capture", [&] { recording->resume(); });
  }
};

/// Another copy of Tether replaces it with its own. Kokkos destroys it only after its finalize.
struct Sentinel final : Silent {
  ~Sentinel() override { g_displaced = !finalized; }
  void on_finalize() override { finalized = true; }

  bool finalized = false;
};

}  // namespace

bool is_initialized() noexcept { return Kokkos::is_initialized(); }

void require_only_copy(const char* call) {
  if (!g_displaced.load(std::memory_order_relaxed)) return;
  fail(call,
       "this process has a second copy of Tether, with a state of its own. Build Tether with "
       "BUILD_SHARED_LIBS=ON, so that its libraries share one");
}

void register_finalize(void (*finalize)()) {
  if (std::exchange(g_finalize, finalize) != nullptr) return;  // the loader has merged two copies
  // Kokkos keeps pointers into this library, so dlclose must not unload it.
  Dl_info self{};
  if (dladdr(&g_displaced, &self) != 0)
    dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  // Entries go in the order of their keys, and Kokkos's own start at "050".
  auto& manager = Kokkos::Impl::ExecSpaceManager::get_instance();
  manager.register_space_factory("000_Tether", std::make_unique<Sentinel>());
  manager.register_space_factory(
      "000_Tether_" + std::to_string(reinterpret_cast<std::uintptr_t>(&g_finalize)),
      std::make_unique<Entry>());
  manager.register_space_factory("999_Tether", std::make_unique<LastEntry>());
}

void set_global_fence(void (*fence)(bool)) noexcept { g_fence = fence; }

}  // namespace tether::detail::kokkos
