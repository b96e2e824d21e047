// SPDX-License-Identifier: Apache-2.0
#include <tether/kokkos_kernels.hpp>
// The bridge comes first.
#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spgemm.hpp>

#include "../support/fixture.hpp"
#include "../support/kernels.hpp"

namespace tether::test {
namespace {

using KokkosKernels = BackendTest<DefaultBackend>;
using Space = MemorySpace<>;

TEST_F(KokkosKernels, AsksEachSpaceForItsFreeMemory) {
  std::size_t unused = 0;
  std::size_t total = 0;
  ::KokkosKernels::Impl::kk_get_free_total_memory<OrderedSpace<>>(unused, total);
  const std::size_t whole = total;
  ::KokkosKernels::Impl::kk_get_free_total_memory<SharedSpace<>>(unused, total, 2);
  EXPECT_GT(unused, 0U);
  EXPECT_EQ(total, whole / 2);
}

TEST_F(KokkosKernels, MultipliesSparseMatricesInTethersMemory) {
  using Matrix = KokkosSparse::CrsMatrix<double, int, Space::device_type, void, int>;
  constexpr int rows = 1000;
  const DefaultExecutionSpace exec;
  const Kokkos::View<int*, Space> offsets("offsets", rows + 1);
  const Kokkos::View<int*, Space> columns("columns", rows);
  const Kokkos::View<double*, Space> values("values", rows);
  set_to_index(exec, offsets), set_to_index(exec, columns);
  Kokkos::deep_copy(values, 3);
  const Matrix diagonal("diagonal", rows, rows, rows, values, offsets, columns);
  const auto square = KokkosSparse::spgemm<Matrix>(diagonal, false, diagonal, false);
  EXPECT_EQ(sum(exec, square.values), 9 * rows);
}

}  // namespace
}  // namespace tether::test
