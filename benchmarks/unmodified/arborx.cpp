// SPDX-License-Identifier: Apache-2.0
// ArborX: a tree over random points, and each point's neighbours within a radius.

#include <ArborX.hpp>
#include <cmath>

#include "common.hpp"

namespace unmodified {

void arborx_build_and_query(benchmark::State& state) {
  using Point = ArborX::Point<3>;
  using Query = decltype(ArborX::intersects(ArborX::Sphere<3>{}));
  const Exec exec = new_instance();
  const auto count = static_cast<int>(state.range(0));
  const float radius = std::cbrt(1.0F / static_cast<float>(count));  // about four neighbours
  const auto points = uninitialised<Point>(exec, count);
  const auto queries = uninitialised<Query>(exec, count);
  Kokkos::parallel_for(
      Range(exec, 0, count), KOKKOS_LAMBDA(int i) {
        points(i) = {scrambled(3 * i), scrambled((3 * i) + 1), scrambled((3 * i) + 2)};
        queries(i) = ArborX::intersects(ArborX::Sphere<3>{points(i), radius});
      });
  std::size_t found = 0;
  while (state.KeepRunning()) {
    const ArborX::BoundingVolumeHierarchy tree(exec, points);
    Array<Point> neighbours("neighbours", 0);
    Array<int> offsets("offsets", 0);
    tree.query(exec, queries, neighbours, offsets);
    exec.fence();
    found = neighbours.size();
  }
  if (found < points.size()) state.SkipWithError("a point did not find itself");
}

BENCHMARK(arborx_build_and_query)->Arg(20000)->Threads(8)->UseRealTime();
BENCHMARK(arborx_build_and_query)->Arg(1000000)->UseRealTime();

}  // namespace unmodified
