// SPDX-License-Identifier: Apache-2.0
// A plugin that uses Tether, in a program that knows nothing of it.

#include <iostream>
#include <tether/tether.hpp>

extern "C" void use_tether() try {
  const auto instance = tether::Instance<tether::Host>::create();
  const Kokkos::View<int*, tether::MemorySpace<tether::Host>> data(
      Kokkos::view_alloc(instance.space(), "data"), 10);
  Kokkos::parallel_for(Kokkos::RangePolicy<tether::HostExecutionSpace>(instance.space(), 0, 10),
                       [=](int i) { data(i) = i; });
  instance.fence();
  std::cout << "instance " << instance.id() << '\n';
} catch (const tether::Error& error) {
  std::cout << error.what() << '\n';
}
