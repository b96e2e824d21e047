// SPDX-License-Identifier: Apache-2.0
#include "process.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>

#include "cache.hpp"
#include "registry/drop_in_link.hpp"

namespace tether::drop_in {
namespace {

// Allocations may come before any constructor has run.
constinit std::array<std::atomic<Cache*>, 2> g_caches{};
constinit std::atomic<std::size_t> g_cache_count{0};
constinit std::atomic<detail::ReleaseMemory*> g_release_pools{nullptr};

template <class F>
void for_each_cache(const F& visit) {
  for (Cache* cache : g_caches) {
    if (cache != nullptr) visit(*cache);
  }
}

Settings read_settings() {
  Settings read;
  const auto parse = [&](const char* name, auto fallback, const auto& parser) {
    const char* text = detail::setting_text(name);
    if (text == nullptr) return fallback;
    if (const auto value = parser(text)) return decltype(fallback)(*value);
    std::fprintf(stderr,
                 "tether: the drop-in is off: %s has an unknown value. Correct or unset it.\n",
                 name);
    read.obstacle = "a setting has an unknown value";
    return fallback;
  };
  const auto one_of = [](detail::Words words) {
    return [words](const char* text) { return detail::parse_choice(text, words); };
  };
  read.mode = parse("TETHER_DROP_IN", read.mode, one_of(detail::drop_in_words));
  read.stats = parse("TETHER_STATS", false, one_of(detail::switch_words));
  read.max_cached = parse("TETHER_MAX_CACHED_BYTES", read.max_cached, detail::parse_amount);
  if (read.mode == detail::DropInMode::off) read.obstacle = "TETHER_DROP_IN is off";
  if (!parse("TETHER_CACHING", true, one_of(detail::switch_words)))
    read.obstacle = "TETHER_CACHING is off";
  // A cache would hide overruns and uses after a free from the tool, and show up as leaks.
  if (std::getenv("NV_SANITIZER_INJECTION_PORT_BASE") != nullptr)
    read.obstacle = "compute-sanitizer must see every allocation";
  return read;
}

void report(const Cache& cache) {
  const Statistics& counts = cache.statistics;
  if (!settings().stats) return;
  if (settings().obstacle != nullptr)
    return void(std::fprintf(stderr, "tether: the drop-in was off: %s.\n", settings().obstacle));
  if (!cache.enabled) return;
  std::size_t hits = 0;
  double saved = 0;
  for (const Statistics::Row& row : counts.by_size) {
    hits += row.hits;
    // A hit spares an allocation and a free, which takes the vendor about as long.
    if (row.misses != 0) saved += 2 * row.seconds_in_misses * double(row.hits) / double(row.misses);
  }
  std::fprintf(stderr,
               "tether: the drop-in, for %s in process %d\n"
               "  allocations:   %zu\n"
               "  hits:          %zu (%.1f%%) came from the cache\n"
               "  memory cached: at most %.1f MB\n"
               "  time saved:    %.3f to %.3f s in the driver's allocator\n",
               cache.vendor.name, getpid(), counts.allocations.load(), hits,
               100 * double(hits) / double(std::max<std::size_t>(counts.allocations, 1)),
               double(counts.peak_cached) * 0x1p-20, saved / 2, saved);
}

[[gnu::destructor]] void report_at_exit() {
  for_each_cache(report);
  const char* launched = std::getenv(launched_variable);
  if (g_cache_count == 0 && launched != nullptr && std::atoi(launched) == getpid() &&
      settings().stats) {
    std::fputs(
        "tether: this process used no GPU. Any processes that it started print their own "
        "reports.\n",
        stderr);
  }
}

}  // namespace

const Settings& settings() {
  static const Settings read = read_settings();
  return read;
}

bool may_serve(Cache& cache) {
  if (g_cache_count == 0) {
    // A forked child cannot use its parent's contexts, and may have inherited a held lock.
    pthread_atfork(nullptr, nullptr,
                   [] { for_each_cache([](Cache& each) { each.enabled = false; }); });
  }
  g_caches[g_cache_count++] = &cache;
  // Seeing only some of the program's calls would be unsafe.
  Function& free = cache.vendor.functions.free;
  void* const first = next_dlsym()(dlopen(nullptr, RTLD_LAZY), free.name());
  if (first != nullptr && first != free.address()) return settings().obstacle == nullptr;
  std::fputs(
      "tether: the drop-in is off, because it was loaded after the GPU's library. Link "
      "Tether::drop_in into the executable, or use tether-run.\n",
      stderr);
  return false;
}

bool release_pools() {
  detail::ReleaseMemory* const release = g_release_pools;
  if (release != nullptr) release();
  return release != nullptr;
}

extern "C" [[gnu::visibility("default")]] detail::ReleaseMemory* tether_drop_in_connect(
    detail::ReleaseMemory* release) {
  g_release_pools = release;
  return [] { for_each_cache([](Cache& cache) { cache.release(); }); };
}

}  // namespace tether::drop_in
