// SPDX-License-Identifier: Apache-2.0
#pragma once

// Kernels for tests. nvcc does not allow a device lambda in a test's body.

#include <Kokkos_Core.hpp>

namespace tether::test {

template <class Exec, class View>
void set_to_index(const Exec& exec, const View& view) {
  Kokkos::parallel_for(
      "set_to_index", Kokkos::RangePolicy<Exec>(exec, 0, view.extent(0)),
      KOKKOS_LAMBDA(int i) { view(i) = i; });
}

template <class Exec, class View>
long sum(const Exec& exec, const View& view) {
  long total = 0;
  Kokkos::parallel_reduce(
      "sum", Kokkos::RangePolicy<Exec>(exec, 0, view.extent(0)),
      KOKKOS_LAMBDA(int i, long& part) { part += view(i); }, total);
  return total;
}

/// A reduction that does not wait, since its result is a View.
template <class Exec, class View>
void count_into(const Exec& exec, const View& result, int count) {
  Kokkos::parallel_reduce(
      "count_into", Kokkos::RangePolicy<Exec>(exec, 0, count),
      KOKKOS_LAMBDA(int, int& part) { ++part; }, result);
}

constexpr long sum_below(long count) { return count * (count - 1) / 2; }

template <class Exec>
auto uninitialised(const Exec& exec, const std::string& label) {
  return Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, label);
}

}  // namespace tether::test
