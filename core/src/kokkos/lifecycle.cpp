#include "kokkos/lifecycle.hpp"

#include <Kokkos_Core.hpp>
#include <atomic>
#include <memory>
#include <string>
#include <tether/kokkos/version.hpp>
#include <tether/stats.hpp>

#if KOKKOS_VERSION >= 40000
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <impl/Kokkos_ExecSpaceManager.hpp>
#endif

namespace tether::detail::kokkos {
namespace {

void (*g_finalize)() = nullptr;
std::atomic<void (*)(bool)> g_fence{nullptr};

void global_fence(const std::string& label) {
  if (auto* const fence = g_fence.load()) fence(fence_may_throw(label));
}

// Kokkos finalizes and fences whatever is registered as an execution space.
#if KOKKOS_VERSION >= 40000
struct Entry final : Kokkos::Impl::ExecSpaceBase {
  void initialize(const Kokkos::InitializationSettings& /*settings*/) override {}
  void finalize() override { g_finalize(); }
  void static_fence(const std::string& label) override { global_fence(label); }
  void print_configuration(std::ostream& out, bool /*verbose*/) override {
    tether::print_configuration(out);
  }
};
#else
struct Entry final : Kokkos::Impl::ExecSpaceInitializerBase {
  void initialize(const Kokkos::InitArguments& /*arguments*/) override {}
  void finalize(bool /*all_spaces*/) override { g_finalize(); }
  void fence() override { global_fence(""); }
  void print_configuration(std::ostream& out, bool /*verbose*/) override {
    tether::print_configuration(out);
  }
};
#endif

}  // namespace

bool is_initialized() noexcept { return Kokkos::is_initialized(); }

void register_finalize(void (*finalize)()) {
  g_finalize = finalize;
  // Entries go in the order of their keys, and Kokkos's own start at "050".
  Kokkos::Impl::ExecSpaceManager::get_instance().register_space_factory("000_Tether",
                                                                        std::make_unique<Entry>());
}

void set_global_fence(void (*fence)(bool)) noexcept { g_fence = fence; }

}  // namespace tether::detail::kokkos
