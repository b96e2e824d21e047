// SPDX-License-Identifier: Apache-2.0
// A shared library that knows nothing of Tether, and is linked without its options.
#include "unlinked_library.hpp"

namespace unlinked {

void fence(const Kokkos::DefaultExecutionSpace& exec) { exec.fence(); }

void destroy(Kokkos::View<long*>& view) { view = {}; }

void increment(const Kokkos::DefaultExecutionSpace& exec, const Kokkos::View<long*>& view) {
  Kokkos::parallel_for(
      "unlinked::increment", Kokkos::RangePolicy<>(exec, 0, view.size()),
      KOKKOS_LAMBDA(int i) { view(i) += 1; });
}

}  // namespace unlinked
