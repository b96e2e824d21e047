// SPDX-License-Identifier: Apache-2.0
// A cuBLAS handle for each stream, made at first use and destroyed by Tether.

#include <cublas_v2.h>

#include <iostream>
#include <memory>
#include <stdexcept>
#include <tether/tether.hpp>
#include <vector>

namespace {

using Matrix = Kokkos::View<double**, Kokkos::LayoutLeft, tether::MemorySpace<tether::Cuda>>;

int g_handles_made = 0;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

/// It holds a workspace, but not the instance: that would be a cycle.
struct Blas {
  explicit Blas(const tether::Instance<tether::Cuda>& instance)
      : area(instance.workspace(std::size_t{32} << 20U)) {
    cublasHandle_t made = nullptr;
    check(cublasCreate(&made));
    handle.reset(made);
    check(cublasSetStream(made, instance.native()));  // first, since it forgets the workspace
    check(cublasSetWorkspace(made, area.data(), area.size_bytes()));
    ++g_handles_made;
  }

  tether::Workspace<tether::Cuda> area;
  std::unique_ptr<cublasContext, decltype(&cublasDestroy)> handle{nullptr, cublasDestroy};
};

Matrix square(const Kokkos::Cuda& exec, const Matrix& a) {
  const auto instance = tether::Instance<tether::Cuda>::of(exec);
  const auto blas = instance.cached<Blas>(0, [&] { return Blas(instance); });
  const int n = a.extent_int(0);
  Matrix product(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, "product"), n, n);
  const double one = 1;
  const double zero = 0;
  check(cublasDgemm(blas->handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a.data(), n,
                    a.data(), n, &zero, product.data(), n));
  return product;
}

}  // namespace

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard guard(argc, argv);
  constexpr int n = 256;
  const auto instances = tether::partition<tether::Cuda>(4);
  std::vector<Matrix> powers;
  for (const auto& instance : instances) {
    const Kokkos::Cuda exec = instance.space();
    const Matrix ones(Kokkos::view_alloc(exec, "ones"), n, n);
    Kokkos::deep_copy(exec, ones, 1);
    powers.push_back(square(exec, square(exec, ones)));
  }
  bool correct = g_handles_made == 4;
  for (const Matrix& power : powers) {
    double corner = 0;
    Kokkos::deep_copy(corner, Kokkos::subview(power, n - 1, n - 1));
    correct = correct && corner == double{n} * n * n;
  }
  std::cout << g_handles_made << " handles for 8 products on 4 streams; "
            << (correct ? "correct\n" : "WRONG\n");
  return correct ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
