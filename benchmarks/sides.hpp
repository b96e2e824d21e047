// SPDX-License-Identifier: Apache-2.0
#pragma once

// The two sides of each comparison, so that both run the same source.

#include <algorithm>
#include <string>
#include <thread>
#include <vector>

#include "harness.hpp"

namespace tether::bench {

template <class B>
struct WithTether {
  using Exec = typename B::execution_space;
  using Memory = MemorySpace<B>;

  static Exec wrap(const typename B::native_stream& stream) {
    return Instance<B>{StreamRef<B>{stream}}.space();
  }
  static Exec create() { return Instance<B>::create().space(); }
  /// On the host, these share all of Kokkos's threads.
  static std::vector<Exec> partition(int count, int /*callers*/) {
    std::vector<Exec> spaces;
    spaces.reserve(count);
    for (const auto& instance : tether::partition<B>(count)) spaces.push_back(instance.space());
    return spaces;
  }
};

template <class B>
struct WithOrderedSpace : WithTether<B> {
  using Memory = OrderedSpace<B>;
};

template <class B>
struct Stock {
  using Exec = typename B::execution_space;
  using Memory = typename tether::MemorySpace<B>::kokkos_space;

  static Exec wrap(const typename B::native_stream& stream) { return Exec(stream); }
  static Exec create() { return Kokkos::Experimental::partition_space(Exec(), 1)[0]; }
  static std::vector<Exec> partition(int count, int /*callers*/) {
    std::vector<Exec> spaces(count);
    std::ranges::generate(spaces, create);
    return spaces;
  }
};

/// The back end that Tether's queues run on, with as many threads as each of them has.
template <>
struct Stock<Host> {
  using Exec = detail::kokkos::KernelSpace;
  using Memory = Kokkos::HostSpace;

  static Exec wrap(Host::native_stream /*stream*/) { return create(); }
  static Exec create() { return detail::kokkos::make_kernel_space(1); }
  /// A stock kernel blocks its caller, so the callers share the threads.
  static std::vector<Exec> partition(int count, int callers) {
    const int threads = Host::share_of_threads(0, std::min(count, callers));
    std::vector<Exec> spaces(count);
    std::ranges::generate(spaces, [=] { return detail::kokkos::make_kernel_space(threads); });
    return spaces;
  }
};

/// Each host instance has a thread of its own. If Kokkos has fewer threads than that, one caller of
/// stock Kokkos cannot use as many cores, and the comparison would be unfair.
template <class B>
bool stock_has_as_many_cores(int instances, int callers) {
  const int used = std::min(instances, static_cast<int>(std::thread::hardware_concurrency()));
  return !std::is_same_v<B, Host> || std::max(callers, Host::share_of_threads(0, 1)) >= used;
}

/// Kokkos::Graph has the interface that the benchmarks use only in these releases.
template <class B>
inline constexpr bool has_kokkos_graph =
    is_gpu<B> && KOKKOS_VERSION >= 40500 && KOKKOS_VERSION < 50100;

struct Empty {
  KOKKOS_FUNCTION void operator()(int /*i*/) const {}
};

// The two kernels of a step, which adds one to x by way of the temporary t.
struct Double {
  KOKKOS_FUNCTION void operator()(std::size_t i) const { t[i] = 2 * x[i]; }
  double *t, *x;
};
struct HalveAndAddOne {
  KOKKOS_FUNCTION void operator()(std::size_t i) const { x[i] = (0.5 * t[i]) + 1; }
  double *t, *x;
};

template <class Side, class T = double>
using Array = Kokkos::View<T*, typename Side::Memory>;
template <class Side>
using Range = Kokkos::RangePolicy<typename Side::Exec>;

template <class Side, class T = double>
Array<Side, T> uninitialised(const typename Side::Exec& exec, std::size_t count) {
  return Array<Side, T>(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, "array"), count);
}

// These are no lambdas, because nvcc's can crash if several source files contain the same one.
struct Fill {
  KOKKOS_FUNCTION void operator()(std::size_t i) const { data[i] = value; }
  double* data;
  double value;
};
struct CountOthers {
  KOKKOS_FUNCTION void operator()(std::size_t i, long& count) const {
    count += data[i] == value ? 0 : 1;
  }
  const double* data;
  double value;
};

template <class Side>
Array<Side> filled(const typename Side::Exec& exec, std::size_t count, double value) {
  auto array = uninitialised<Side>(exec, count);
  Kokkos::parallel_for(Range<Side>(exec, 0, count), Fill{array.data(), value});
  exec.fence();
  return array;
}

template <class Side>
bool all_equal(const typename Side::Exec& exec, const Array<Side>& array, double value) {
  long wrong = 0;
  Kokkos::parallel_reduce(Range<Side>(exec, 0, array.size()), CountOthers{array.data(), value},
                          wrong);
  return wrong == 0;
}

template <class B, template <class...> class Work, class... Args>
void add_both(const Row& row, Args... args) {
  add<B, Work<WithTether<B>>>(row, "tether", args...);
  add<B, Work<Stock<B>>>(row, "kokkos", args...);
}

}  // namespace tether::bench
