// SPDX-License-Identifier: Apache-2.0
// Calls the hidden-plan FFT on a stream, destroys the stream, and leaves main.

#include "fft.hpp"

#include <iostream>

#include "native_streams.hpp"

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  constexpr int length = 100003;  // a prime, so that cuFFT needs a work area

  const app::NativeStream stream = app::create_stream();
  const Kokkos::Cuda exec = tether::Instance<>{tether::StreamRef<>{stream}}.space();
  const fft::Signal signal =
      Kokkos::View<Kokkos::complex<double>*, tether::MemorySpace<>>("signal", length);
  for (int call = 0; call < 10; ++call) {
    Kokkos::deep_copy(exec, signal, 1.0);
    fft::forward(exec, signal);
  }
  app::destroy_stream(stream);

  // A constant signal has all its weight at frequency zero.
  const auto spectrum = Kokkos::create_mirror_view(signal);
  Kokkos::deep_copy(spectrum, signal);
  const double error = Kokkos::abs(spectrum(0) - double{length}) + Kokkos::abs(spectrum(1));
  std::cout << "10 transforms, " << fft::plans_made << " plan, error " << error << '\n';
  return error < 1e-6 && fft::plans_made == 1 ? 0 : 1;
}
