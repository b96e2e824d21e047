// SPDX-License-Identifier: Apache-2.0
// kokkos-kernels: a sparse sum, which allocates much, and a dense product, which does not.

#include <KokkosBlas3_gemm.hpp>
#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spadd.hpp>

#include "common.hpp"

namespace unmodified {

using Matrix = KokkosSparse::CrsMatrix<double, int, Exec::device_type, void, int>;
constexpr int per_row = 8;

/// Row i has the columns i, i + stride and so on, which wrap round, and so are not sorted.
Matrix banded(const Exec& exec, int rows, int stride) {
  const auto offsets = uninitialised<int>(exec, rows + 1);
  const auto columns = uninitialised<int>(exec, rows * per_row);
  const auto values = uninitialised<double>(exec, rows * per_row);
  Kokkos::parallel_for(
      Range(exec, 0, rows * per_row), KOKKOS_LAMBDA(int i) {
        if (i <= rows) offsets(i) = i * per_row;
        columns(i) = ((i / per_row) + (i % per_row * stride)) % rows;
        values(i) = 1;
      });
  exec.fence();
  return {"banded", rows, rows, rows * per_row, values, offsets, columns};
}

void spadd(benchmark::State& state) {
  const Exec exec = new_instance();
  const auto rows = static_cast<int>(state.range(0));
  const Matrix a = banded(exec, rows, 1);
  const Matrix b = banded(exec, rows, 100);
  Matrix sum;
  while (state.KeepRunning()) {
    KokkosKernels::Experimental::KokkosKernelsHandle<int, int, double, Exec, Memory, Memory> handle;
    handle.create_spadd_handle(false, true);
    KokkosSparse::spadd_symbolic(exec, &handle, a, b, sum);
    KokkosSparse::spadd_numeric(exec, &handle, 1.0, a, 1.0, b, sum);
    exec.fence();
  }
  if (sum.nnz() != rows * ((2 * per_row) - 1)) state.SkipWithError("the result is wrong");
}

void gemm(benchmark::State& state) {
  using Dense = Kokkos::View<double**, Kokkos::LayoutLeft, Exec::device_type>;
  const Exec exec = new_instance();
  const auto n = state.range(0);
  const Dense a("a", n, n);
  const Dense c("c", n, n);
  Kokkos::deep_copy(a, 0.7);
  KokkosBlas::gemm(exec, "N", "N", 1.0, a, a, 0.0, c);  // loads the vendor's library
  exec.fence();
  while (state.KeepRunning()) {
    KokkosBlas::gemm(exec, "N", "N", 1.0, a, a, 0.0, c);
    exec.fence();
  }
}

BENCHMARK(spadd)->Arg(65000)->Threads(8)->UseRealTime();
BENCHMARK(gemm)->Arg(4096)->UseRealTime();

}  // namespace unmodified
