// SPDX-License-Identifier: Apache-2.0
// NVIDIA's libraries in a capture, with plans and handles that are first made there.

#include <cublas_v2.h>

#include "../../examples/fft.hpp"
#include "../support/fixture.hpp"
#include "../support/kernels.hpp"

namespace tether::test {
namespace {

using CudaLibraries = BackendTest<Cuda>;

template <class View, class... Indices>
auto element(const View& view, Indices... indices) {
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view)(indices...);
}

TEST_F(CudaLibraries, CufftIsReplayed) {
  const auto instance = Instance<Cuda>::create();
  constexpr int length = 10007;  // a prime, for which cuFFT needs a work area
  const fft::Signal signal("signal", length);
  Kokkos::deep_copy(signal, 1);
  const auto graph =
      instance.capture([=](const Kokkos::Cuda& exec) { fft::forward(exec, signal); });
  EXPECT_EQ(element(signal, 0).real(), 1);
  release_unused();
  // The first turns ones into a peak of height `length`, and the second spreads that out again.
  graph.launch();
  graph.launch();
  instance.fence();
  EXPECT_NEAR(element(signal, 5).real(), length, 1e-6);
}

TEST_F(CudaLibraries, CublasIsReplayed) {
  using Matrix = Kokkos::View<double**, Kokkos::LayoutLeft, OrderedSpace<Cuda>>;
  using Handle = std::shared_ptr<cublasContext>;
  constexpr int n = 256;
  const auto instance = Instance<Cuda>::create();
  const auto make_handle = [&] {
    cublasHandle_t made = nullptr;
    EXPECT_EQ(cublasCreate(&made), CUBLAS_STATUS_SUCCESS);
    EXPECT_EQ(cublasSetStream(made, instance.native()), CUBLAS_STATUS_SUCCESS);
    return Handle(made, cublasDestroy);
  };
  const Matrix total("total", n, n);
  const auto graph = instance.capture([&](const Kokkos::Cuda& exec) {
    const Matrix ones(uninitialised(exec, "ones"), n, n);
    Kokkos::deep_copy(exec, ones, 1);
    const double one = 1;
    EXPECT_EQ(cublasDgemm(instance.cached<Handle>(0, make_handle)->get(), CUBLAS_OP_N, CUBLAS_OP_N,
                          n, n, n, &one, ones.data(), n, ones.data(), n, &one, total.data(), n),
              CUBLAS_STATUS_SUCCESS);
  });
  release_unused();
  for (int i = 0; i < 3; ++i) graph.launch();
  instance.fence();
  EXPECT_EQ(element(total, n - 1, n - 1), 3 * n);
}

}  // namespace
}  // namespace tether::test
