#include "process.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "runtime/registry.hpp"

namespace tether::detail {
namespace {

// Allocations may come before any constructor has run, so these need none.
std::array<std::atomic<DropIn*>, 2> g_vendors{};
std::atomic<std::size_t> g_count{0};
std::atomic<bool> g_stood_down{false};
bool g_forked = false;

template <class F>
void for_each_vendor(const F& visit) {
  for (DropIn* vendor : g_vendors) {
    if (vendor != nullptr) visit(*vendor);
  }
}

bool drop_in_reached() noexcept {
  bool reached = g_stood_down;
  for_each_vendor([&](const DropIn& vendor) { reached = reached || vendor.reached(); });
  return reached;
}

bool has_opened_a_gpu() {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error)) {
    const std::filesystem::path file = std::filesystem::read_symlink(entry, error);
    if (file == "/dev/nvidiactl" || file == "/dev/kfd" || file == "/dev/dxg") return true;
  }
  return false;
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    g_forked = true;
    for_each_vendor([](DropIn& vendor) { vendor.in_forked_child(); });
  });
}

}  // namespace

DropIn& make_drop_in(DriverFactory factory) noexcept {
  auto* made = new DropIn(factory);  // NOLINT(bugprone-unhandled-exception-at-new)
  if (g_stood_down) made->stand_down();
  g_vendors.at(g_count++) = made;
  note_gpu_process();
  // The vendor's runtime has started by now, so this runs ahead of its end.
  std::atexit([] { for_each_vendor([](DropIn& vendor) { vendor.at_exit(); }); });
  return *made;
}

void stand_down_drop_in() noexcept {
  g_stood_down = true;
  note_gpu_process();
  for_each_vendor([](DropIn& vendor) { vendor.stand_down(); });
}

void report_drop_in(bool expected) noexcept try {
  if (g_forked || g_stood_down) return;
  const bool uses_gpu = has_opened_a_gpu();
  if (uses_gpu) note_gpu_process();
  if (!expected && !uses_gpu && !drop_in_reached()) return;
  const Settings settings = Registry::current().settings();
  if (settings.drop_in == DropInMode::off) return;
  if (!drop_in_reached()) {
    std::fputs("tether: the drop-in reached no allocation. ", stderr);
    std::fputs(uses_gpu
                   ? "Either the program made no plain one, or they go to a GPU runtime that is "
                     "static or of "
                     "another major version. Use the shared runtime, or link Tether::drop_in.\n"
                   : "The program did not use a GPU.\n",
               stderr);
    return;
  }
  if (settings.stats) Registry::current().report_stats();
  for_each_vendor([&](const DropIn& vendor) {
    if (!vendor.reached() || (vendor.served() != 0 && !settings.stats)) return;
    std::fprintf(stderr, "tether: the drop-in served %zu allocations, and passed on %zu.%s\n",
                 vendor.served(), vendor.passed_on(),
                 vendor.served() != 0
                     ? ""
                     : " It passes them on without a usable GPU, with special flags, in a context "
                       "of the program's own, and while an earlier error is unread.");
  });
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  // The first allocation has named the bad setting.
}

void* find_original(const char* name, void* linked, void* own) noexcept {
  void* found = linked != own ? linked : dlsym(RTLD_NEXT, name);
  if (found != nullptr) return found;
  std::fprintf(stderr, "tether: the GPU runtime has no %s. Link it to the program.\n", name);
  std::abort();
}

}  // namespace tether::detail
