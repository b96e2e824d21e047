// SPDX-License-Identifier: Apache-2.0
// Memory and time over long runs and large states. The counters are the results, and the
// program fails if a pool breaks its bound.

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <random>

#include "drift.hpp"
#include "sides.hpp"

#ifdef TETHER_BENCH_FFT
#include "../examples/fft.hpp"
#endif

namespace tether::bench {
namespace {

using benchmark::State;

double megabytes(std::size_t bytes) { return static_cast<double>(bytes) / MiB; }

/// Runs `step` for each iteration, and compares the memory in the first fifth with the rest.
template <class B, class Step>
void watch_memory(State& state, const Step& step) {
  const auto steps = static_cast<long>(state.max_iterations);
  for (long i = 1; state.KeepRunning(); ++i) {
    step(i);
    if (i % (steps / 50) != 0) continue;
    const std::string part = i <= steps / 5 ? "_early_MB" : "_late_MB";
    const auto keep_peak = [&](const std::string& name, std::size_t bytes) {
      double& peak = state.counters[name + part].value;
      peak = std::max(peak, megabytes(bytes));
    };
    keep_peak("heap", test::native_api<Host>().bytes_in_use());
    if (!std::is_same_v<B, Host>) keep_peak("device", test::native_api<B>().bytes_in_use());
  }
}

/// An instance with a hundred allocations, on a created or a borrowed stream.
template <class B>
void million_instances(State& state) {
  const NativeStream<B> stream;
  watch_memory<B>(state, [&](long i) {
    const auto instance =
        i % 2 == 0 ? Instance<B>::create() : Instance<B>{StreamRef<B>{stream.get()}};
    const auto exec = instance.space();
    for (std::size_t j = 0; j < 95; ++j) instance.workspace(KiB << (j % 4));
    for (std::size_t j = 0; j < 5; ++j) uninitialised<WithTether<B>, char>(exec, KiB << j);
  });
}

template <class B>
void among_live_streams(State& state) {
  const auto others = partition<B>(state.range(0));
  for (const auto& other : others) other.workspace(KiB);
  while (state.KeepRunning()) {
    const auto instance = Instance<B>::create();
    instance.workspace(KiB);
    uninitialised<WithTether<B>, char>(instance.space(), KiB);
  }
}

/// A View, a callback and a fence on one of many used instances, with a pool that is large enough
/// to be watched for excess.
template <class B>
void fence_among_instances(State& state) {
  const auto pool = Pool<B>::create({.max_cached_bytes = 8 * MiB});
  std::vector<Instance<B>> instances(state.range(0));
  const auto step = [](const Instance<B>& instance) {
    uninitialised<WithTether<B>, char>(instance.space(), KiB);
    test::native_api<B>().callback(instance.native(), [] {});
    instance.fence();
  };
  for (auto& instance : instances) step(instance = Instance<B>::create({}, pool));
  const auto resident = instances[0].workspace(16 * MiB);
  while (state.KeepRunning()) step(instances[0]);
}

template <class B>
void among_live_blocks(State& state) {
  const auto exec = Instance<B>::create().space();
  std::mt19937 random(1);
  const auto make = [&] {
    return uninitialised<WithTether<B>, char>(exec, 256 * (1 + (random() % 8)));
  };
  std::vector<Array<WithTether<B>, char>> blocks(state.range(0));
  std::ranges::generate(blocks, make);
  // The oldest goes, so that the loop measures Tether, and not cache misses on the handles.
  for (std::size_t i = 0; state.KeepRunning(); ++i) blocks[i % blocks.size()] = make();
}

/// Sizes from 256 B to 256 MB, log-uniform; Views and workspaces on four instances. A new block
/// replaces a random one of the live set.
template <class B>
void mixed_trace(State& state) {
  std::mt19937_64 random(state.range(1));
  const auto pool = Pool<B>::create();
  std::vector<Instance<B>> instances(4);
  for (auto& instance : instances) instance = Instance<B>::create({}, pool);
  std::vector<std::pair<Workspace<B>, Array<WithTether<B>, char>>> live(state.range(0));
  std::size_t peak = 0;
  std::vector<std::size_t> owners(live.size());
  // A dropped workspace is in use until its stream has finished. Only the largest is counted.
  std::vector<std::size_t> in_flight(instances.size());
  for (std::size_t step = 0; state.KeepRunning(); ++step) {
    const auto bytes = static_cast<std::size_t>(
        std::exp2(8 + (20 * static_cast<double>(random() % 10000) / 9999)));
    const std::size_t slot = random() % live.size();
    if (const Workspace<B>& old = live[slot].first; old.valid())
      in_flight[owners[slot]] = std::max(in_flight[owners[slot]], old.size_bytes());
    auto& [workspace, view] = live[slot] = {};
    const Instance<B>& instance = instances[owners[slot] = random() % instances.size()];
    if (step % 8 == 0) instance.fence(), in_flight[owners[slot]] = 0;
    if (random() % 2 == 0) {
      workspace = instance.workspace(bytes);
    } else {
      view = decltype(view)(Kokkos::view_alloc(instance.space(), MemorySpace<B>(pool),
                                               Kokkos::WithoutInitializing, "trace"),
                            bytes);
    }
    test::native_api<B>().fill(instance.native(),
                               workspace.valid() ? workspace.data() : view.data(), 1, 256);
    std::size_t held = std::reduce(in_flight.begin(), in_flight.end());
    for (const auto& each : live)
      held += each.first.valid() ? each.first.size_bytes() : each.second.size();
    peak = std::max(peak, held);
  }
  state.counters["live_MB"] = megabytes(peak);
  check_bound(state, pool.stats().peak_bytes_reserved, peak);
}

#ifdef TETHER_BENCH_FFT
void transforms(State& state, bool short_lived) {
  const long plans_before = fft::plans_made;
  const fft::Signal signal("signal", 10007);
  const NativeStream<Cuda> lasting;
  const auto call_on = [&](const NativeStream<Cuda>& stream) {
    const Kokkos::Cuda exec = WithTether<Cuda>::wrap(stream.get());
    fft::forward(exec, signal);
    exec.fence();
  };
  watch_memory<Cuda>(state, [&](long) { short_lived ? call_on({}) : call_on(lasting); });
  state.counters["plans"] = static_cast<double>(fft::plans_made - plans_before);
}
#endif

auto* add_soak(const std::string& name, const std::function<void(State&)>& body) {
  const auto from_empty_caches = [body](State& state) { release_unused(), body(state); };
  return benchmark::RegisterBenchmark(name.c_str(), from_empty_caches)->UseRealTime();
}

template <class B>
void add_soaks() {
  const std::string prefix = std::string(B::name) + '/';
  add_soak(prefix + "mixed_trace", mixed_trace<B>)
      ->ArgsProduct({{16, 64, 256}, {1, 2, 3}})
      ->ArgNames({"live", "seed"})
      ->Iterations(20000);
  for (const std::string_view shape : test::trace_shapes) {
    for_each_allocator<B>([&](const char* name, const MakeAllocator& make) {
      add_soak(prefix + std::string(shape) + "_beside_busy_stream/" + name, [=](State& state) {
        play_trace<B>(state, shape, make);
      })->Iterations(1);
    });
  }
  add_soak(prefix + "million_instances", million_instances<B>)->Iterations(1000000);
  add_soak(prefix + "among_live_streams", among_live_streams<B>)
      ->Arg(1000)
      ->Arg(10000)
      ->Iterations(100000);
  add_soak(prefix + "fence_among_instances", fence_among_instances<B>)
      ->RangeMultiplier(10)
      ->Range(100, std::is_same_v<B, Host> ? 1000 : 10000)
      ->Iterations(20000);
  add_soak(prefix + "among_live_blocks", among_live_blocks<B>)
      ->Arg(100000)
      ->Arg(1000000)
      ->Iterations(3000000);
}

}  // namespace
}  // namespace tether::bench

int main(int argc, char** argv) {
  using namespace tether::bench;
  const int status = run_all(argc, argv, [] {
    for_each_space([]<class B>(B /*backend*/) { add_soaks<B>(); });
#ifdef TETHER_BENCH_FFT
    add_soak("Cuda/fft_one_stream", [](State& s) { transforms(s, false); })->Iterations(10000);
    add_soak("Cuda/fft_short_lived_streams", [](State& s) {
      transforms(s, true);
    })->Iterations(10000);
#endif
  });
  return broken_bounds != 0 ? 1 : status;
}
