// SPDX-License-Identifier: Apache-2.0
// One instance writes and another reads. Without the argument "mended" nothing orders them,
// which ThreadSanitizer reports on the host back end.

#include <iostream>
#include <string_view>
#include <tether/tether.hpp>

int main(int argc, char** argv) try {
  using Range = Kokkos::RangePolicy<tether::HostExecutionSpace>;
  const Kokkos::ScopeGuard guard(argc, argv);
  const bool mended = argc > 1 && std::string_view(argv[1]) == "mended";
  constexpr int count = 1 << 20;

  const auto writer = tether::Instance<tether::Host>::create();
  const auto reader = tether::Instance<tether::Host>::create();
  const Kokkos::View<int*, tether::MemorySpace<tether::Host>> x("x", count);
  const Kokkos::View<int, tether::MemorySpace<tether::Host>> last("last");

  // The sanitizer reports a race only in a round in which the two kernels really overlap.
  for (int round = 0; round < 16; ++round) {
    Kokkos::parallel_for(Range(writer.space(), 0, count), [=](int i) { x(i) = 1; });
    if (mended) reader.wait_for(writer.record());
    Kokkos::parallel_for(Range(reader.space(), 0, 1), [=](int) { last() = x(count - 1); });
    Kokkos::fence();
  }
  std::cout << "the reader saw " << last() << '\n';
  return mended && last() != 1 ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
