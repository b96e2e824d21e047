// SPDX-License-Identifier: Apache-2.0
// Tether's place in Kokkos::finalize and Kokkos::fence(), which go through the list of back ends in
// Kokkos's execution-space manager.
#include <dlfcn.h>

#include <Kokkos_Core.hpp>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <tether/error.hpp>
#include <tether/kokkos/version.hpp>
#include <tether/stats.hpp>
#include <utility>
#include <vector>

#include "kokkos/fences.hpp"
#include "kokkos/private_member.hpp"
#include "registry/program.hpp"

#if KOKKOS_VERSION >= 40000
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <impl/Kokkos_ExecSpaceManager.hpp>
#endif
#if __has_include(<impl/Kokkos_InitializeFinalize.hpp>)  // before that, Kokkos_Core.hpp has it all
#include <impl/Kokkos_InitializeFinalize.hpp>
#endif

namespace tether::detail::kokkos {

TETHER_EXPOSE_MEMBER(entries_of, Kokkos::Impl::ExecSpaceManager, exec_space_factory_list)

namespace {

void (*g_finalize)() = nullptr;
std::atomic<bool> g_displaced{false};

/// Kokkos has run its hooks by now, and would forget any that one of Tether's has pushed.
void run_late_hooks_of_kokkos() {
#if KOKKOS_VERSION >= 40000
  Kokkos::Impl::pre_finalize();
#else
  Kokkos::finalize();  // there it may run twice, and has no separate first step
#endif
}

/// An entry of the list. It passes all calls but fences to the entry that it stands for, if any.
#if KOKKOS_VERSION >= 40000
using ListedSpace = Kokkos::Impl::ExecSpaceBase;
void fence_entry(ListedSpace& entry, const std::string& label) { entry.static_fence(label); }

struct Proxy : ListedSpace {
  void initialize(const Kokkos::InitializationSettings& settings) override {
    on_initialize();
    if (inner) inner->initialize(settings);
  }
  void finalize() override {
    on_finalize();
    if (inner) inner->finalize();
  }
  void static_fence(const std::string& label) override { on_fence(label); }
#else
using ListedSpace = Kokkos::Impl::ExecSpaceInitializerBase;
void fence_entry(ListedSpace& entry, const std::string& /*label*/) { entry.fence(); }

struct Proxy : ListedSpace {
  void initialize(const Kokkos::InitArguments& arguments) override {
    on_initialize();
    if (inner) inner->initialize(arguments);
  }
  void finalize(bool all_spaces) override {
    on_finalize();
    if (inner) inner->finalize(all_spaces);
  }
  void fence() override { on_fence("Kokkos::fence"); }
#endif
  void print_configuration(std::ostream& out, bool verbose) override {
    if (inner) inner->print_configuration(out, verbose);
  }

  virtual void on_initialize() {}
  virtual void on_fence(const std::string& /*label*/) {}
  /// Whichever entry Kokkos finalizes first, Tether goes before it.
  virtual void on_finalize() {
    static bool finalized = false;
    if (std::exchange(finalized, true)) return;
    run_or_report("in finalize", [] { require_only_copy("Kokkos::finalize"); });
    g_finalize();
    run_late_hooks_of_kokkos();
  }

  std::unique_ptr<ListedSpace> inner;
};

/// Runs the fences of all back ends itself, so that it can act before and after them, or skip them.
struct Entry final : Proxy {
  void on_initialize() override {
    for (auto& [key, entry] : entries_of(Kokkos::Impl::ExecSpaceManager::get_instance())) {
      if (key.starts_with("000_Tether")) continue;
      back_ends.push_back(entry.get());
      auto proxy = std::make_unique<Proxy>();
      proxy->inner = std::move(entry);
      entry = std::move(proxy);
    }
  }
  void on_fence(const std::string& label) override {
    fence_all(label, [&] {
      for (ListedSpace* back_end : back_ends) fence_entry(*back_end, label);
    });
  }
  void print_configuration(std::ostream& out, bool /*verbose*/) override {
    tether::print_configuration(out);
  }

  std::vector<ListedSpace*> back_ends;
};

/// Another copy of Tether replaces it with its own. Kokkos destroys it only after its finalize.
struct Sentinel final : Proxy {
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

  auto entry = std::make_unique<Entry>();
  if (Kokkos::is_initialized()) entry->on_initialize();  // Tether has arrived in a plugin
  auto& manager = Kokkos::Impl::ExecSpaceManager::get_instance();
  manager.register_space_factory("000_Tether", std::make_unique<Sentinel>());
  manager.register_space_factory(
      "000_Tether_" + std::to_string(reinterpret_cast<std::uintptr_t>(&g_finalize)),
      std::move(entry));
}

}  // namespace tether::detail::kokkos
