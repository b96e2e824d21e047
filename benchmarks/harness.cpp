// SPDX-License-Identifier: Apache-2.0
#include "harness.hpp"

#include <algorithm>
#include <iostream>
#include <latch>
#include <thread>

#include "context.hpp"

namespace tether::bench {
namespace {

bool g_all_correct = true;

/// What the threads of one run share. The first thread sets it up and takes it down.
struct Run {
  std::unique_ptr<Workload> workload;
  std::unique_ptr<std::latch> finished;
  double bytes_before = 0;
  double peak_bytes = 0;
  double cold_seconds = 0;
};

/// Interleaved repetitions finish late, so Google Benchmark is silent for long.
void show_progress(const std::string& name) {
  static const Kokkos::Timer total;
  static Kokkos::Timer silence;
  if (silence.seconds() < 5) return;
  silence.reset();
  std::cerr << "[" << static_cast<long>(total.seconds()) << " s] " << name << '\n';
}

void set_up(Run& run, test::NativeApi& api, const Row& row, const Factory& make) {
  release_unused();
  run = {.workload = nullptr,
         .finished = std::make_unique<std::latch>(row.threads),
         .bytes_before = static_cast<double>(api.bytes_in_use())};
  run.workload = make();
  Kokkos::fence();
  const Kokkos::Timer timer;
  const long done = run.workload->run(0, 1);
  run.cold_seconds = run.workload->seconds.value_or(timer.seconds() / static_cast<double>(done));
  if (row.self_timed) return;
  // All at once, as they are timed: threads that take turns would need less memory.
  std::vector<std::jthread> others;
  for (int thread = 1; thread < row.threads; ++thread) {
    others.emplace_back([&, thread] { run.workload->run(thread, row.batch); });
  }
  run.workload->run(0, row.batch);
}

void take_down(benchmark::State& state, Run& run, test::NativeApi& api, const Row& row) {
  const auto sample = [&] {
    run.peak_bytes =
        std::max(run.peak_bytes, static_cast<double>(api.bytes_in_use()) - run.bytes_before);
  };
  run.workload->at_peak = sample;
  run.workload->run(0, 1);
  sample();
  state.counters["cold_s"] = run.cold_seconds;
  state.counters["peak_bytes"] = run.peak_bytes;
  if (row.bytes != 0) state.counters["item_bytes"] = row.bytes;
  if (!run.workload->correct()) {
    g_all_correct = false;
    state.SkipWithError("the result is wrong");
  }
  run.workload.reset();
}

/// What the memory's clock and bus allow. Data moves on both edges of the clock.
void describe_peak_bandwidth() {
#ifdef KOKKOS_ENABLE_CUDA
  int kilohertz = 0;
  int bits = 0;
  cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, Kokkos::Cuda().cuda_device());
  cudaDeviceGetAttribute(&bits, cudaDevAttrGlobalMemoryBusWidth, Kokkos::Cuda().cuda_device());
  benchmark::AddCustomContext("peak_bandwidth_Cuda", std::to_string(2e3 * kilohertz * bits / 8));
#endif
}

void describe_platforms() {
  describe_build();
  describe_peak_bandwidth();
  for_each_backend([]<class B>(B /*backend*/) {
    const std::string name = B::name;
    benchmark::AddCustomContext("device_" + name, test::native_api<B>().device_name());
    const Kokkos::Timer timer;
    const auto instance = Instance<B>::create();
    instance.workspace(MiB);
    instance.fence();
    benchmark::AddCustomContext("first_use_s_" + name, std::to_string(timer.seconds()));
  });
}

}  // namespace

void add(const char* backend, test::NativeApi& api, const Row& row, const std::string& variant,
         const Factory& make) {
  const std::string name = std::string(backend) + '/' + row.work + '/' + variant;
  const auto body = [&api, row, make, name,
                     run = std::make_shared<Run>()](benchmark::State& state) {
    const int thread = state.thread_index();
    if (thread == 0) {
      show_progress(name);
      set_up(*run, api, row, make);
    }
    long items = 0;
    for (auto left = state.max_iterations; state.KeepRunning();) {
      const long done = run->workload->run(thread, row.batch);
      // Google Benchmark averages the threads' times, which would reward an unfair schedule.
      if (--left == 0) run->finished->arrive_and_wait();
      items += row.self_timed ? 1 : done;
      if (row.self_timed) state.SetIterationTime(run->workload->seconds.value_or(0));
    }
    state.SetItemsProcessed(items);
    if (thread == 0) take_down(state, *run, api, row);
  };
  auto* registered = benchmark::RegisterBenchmark(name.c_str(), body)->Threads(row.threads);
  row.self_timed ? registered->UseManualTime()->Iterations(1) : registered->UseRealTime();
}

int run_all(int argc, char** argv, const std::function<void()>& register_all) try {
  const Kokkos::ScopeGuard guard(argc, argv);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  describe_platforms();
  register_all();
  const bool any = benchmark::RunSpecifiedBenchmarks() != 0;
  benchmark::Shutdown();
  return any && g_all_correct ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

}  // namespace tether::bench
