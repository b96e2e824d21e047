// SPDX-License-Identifier: Apache-2.0
// What Kokkos itself allocates.

#include <Kokkos_Sort.hpp>
#include <Kokkos_StdAlgorithms.hpp>

#include "../context.hpp"
#include "common.hpp"

namespace unmodified {

void view_1MB(benchmark::State& state) {
  const Exec exec = new_instance();
  while (state.KeepRunning()) uninitialised<char>(exec, 1 << 20);
  exec.fence();
}

void wrap_stream(benchmark::State& state) {
  const Exec owner = new_instance();
#ifdef KOKKOS_ENABLE_CUDA
  while (state.KeepRunning()) const Exec wrapped(owner.cuda_stream());
#elif defined(KOKKOS_ENABLE_HIP)
  while (state.KeepRunning()) const Exec wrapped(owner.hip_stream());
#endif
  Kokkos::fence();
}

void scramble_and_sort(const Exec& exec, const Array<float>& keys) {
  Kokkos::parallel_for(
      Range(exec, 0, keys.size()), KOKKOS_LAMBDA(int i) { keys(i) = scrambled(i); });
  Kokkos::sort(exec, keys);
  exec.fence();
}

void sort_1MB(benchmark::State& state) {
  const Exec exec = new_instance();
  const auto keys = uninitialised<float>(exec, 1 << 18);
  scramble_and_sort(exec, keys);
  while (state.KeepRunning())
    Kokkos::sort(exec, keys), exec.fence();  // a radix sort: order is no help
  if (!Kokkos::Experimental::is_sorted(exec, keys)) state.SkipWithError("the result is wrong");
}

/// Times a drop or a sort, while another stream runs a kernel of 100 ms.
void beside_100ms(benchmark::State& state, bool sort) {
  const Exec exec = new_instance();
  const Exec other = new_instance();
  const Array<double> out("out", 1);
  const auto keys = uninitialised<float>(exec, 1 << 18);
  scramble_and_sort(exec, keys);
  const long turns = turns_for(other, out, 0.1);
  Kokkos::Timer timer;
  while (state.KeepRunning()) {
    auto temporary = uninitialised<char>(exec, 1 << 20);
    spin(other, out, turns);
    timer.reset();
    sort ? scramble_and_sort(exec, keys) : void(temporary = {});
    state.SetIterationTime(timer.seconds());
    other.fence();
  }
}

/// A program that allocates only at its start.
void steps_preallocated(benchmark::State& state) {
  const Exec exec = new_instance();
  const Array<double> a("a", 1 << 24);
  const Array<double> b("b", 1 << 24);
  while (state.KeepRunning()) {
    Kokkos::parallel_for(Range(exec, 0, a.size()), KOKKOS_LAMBDA(int i) { b(i) = a(i) + 1; });
    Kokkos::parallel_for(Range(exec, 0, a.size()), KOKKOS_LAMBDA(int i) { a(i) = b(i) / 2; });
    exec.fence();
  }
}

BENCHMARK(view_1MB)->UseRealTime();
BENCHMARK(wrap_stream)->UseRealTime();
BENCHMARK(sort_1MB)->UseRealTime();
BENCHMARK_CAPTURE(beside_100ms, drop, false)->UseManualTime()->Iterations(2);
BENCHMARK_CAPTURE(beside_100ms, sort, true)->UseManualTime()->Iterations(2);
BENCHMARK(steps_preallocated)->UseRealTime();

}  // namespace unmodified

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  benchmark::Initialize(&argc, argv);
  tether::bench::describe_build();
#ifdef KOKKOS_ENABLE_CUDA
  benchmark::AddCustomContext("device_Cuda", Kokkos::Cuda().cuda_device_prop().name);
#elif defined(KOKKOS_ENABLE_HIP)
  benchmark::AddCustomContext("device_Hip", Kokkos::HIP().hip_device_prop().name);
#endif
  return benchmark::ReportUnrecognizedArguments(argc, argv) ||
                 benchmark::RunSpecifiedBenchmarks() == 0
             ? 1
             : 0;
}
