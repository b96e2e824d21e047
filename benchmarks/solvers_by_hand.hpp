// SPDX-License-Identifier: Apache-2.0
// What a user without Tether can do: keep the scalars in Views, and capture the solvers' Kokkos
// kernels with CUDA's own calls.
#pragma once

#include <functional>
#include <optional>

#include "../examples/conjugate_gradients.hpp"
#include "../examples/shallow_water.hpp"
#include "native_graph.hpp"

// Earlier releases wait for an event when they launch a large functor, which a capture forbids.
#if defined(KOKKOS_ENABLE_CUDA) && defined(KOKKOS_IMPL_CUDA_USE_GRID_CONSTANT)
#define TETHER_BENCH_GRAPHS_BY_HAND

namespace tether::bench::by_hand {

using Number = Kokkos::View<double>;

/// factor * above / below, as a kernel reads it.
struct Quotient {
  KOKKOS_FUNCTION operator double() const { return factor * *above / *below; }
  double factor;
  const double *above, *below;
};

struct ConjugateGradients {
  int solve(int most) {
    const Kokkos::Cuda exec;
    s.start();
    const double initial = s.dot(s.r, s.r);
    Kokkos::deep_copy(exec, rz, s.dot(s.r, s.z));
    if (!graph) graph.emplace(exec.cuda_stream(), [this] { iterate(); });
    for (int iteration = 1; iteration <= most; ++iteration) {
      graph->launch();
      exec.fence();
      if (app::cg::converged(residual(), initial)) return iteration;
    }
    return most;
  }

  void iterate() const {
    using app::cg::axpby, app::cg::Dot;
    s.multiply();
    Kokkos::parallel_reduce("dot", s.size, Dot{s.p, s.q}, pq);
    axpby(Quotient{1, rz.data(), pq.data()}, s.p, 1, s.x);
    axpby(Quotient{-1, rz.data(), pq.data()}, s.q, 1, s.r);
    Kokkos::parallel_reduce("dot", s.size, Dot{s.r, s.r}, residual);
    s.precondition();
    Kokkos::parallel_for("keep", 1, Keep{rz.data(), old_rz.data()});
    Kokkos::parallel_reduce("dot", s.size, Dot{s.r, s.z}, rz);
    axpby(1, s.z, Quotient{1, rz.data(), old_rz.data()}, s.p);
  }

  struct Keep {
    KOKKOS_FUNCTION void operator()(int /*i*/) const { *to = *from; }
    double *from, *to;
  };

  app::cg::Problem s;
  Number pq{"pq"}, rz{"rz"}, old_rz{"old rz"};
  Kokkos::View<double, Kokkos::CudaHostPinnedSpace> residual{"residual"};
  std::optional<NativeGraph<Cuda>> graph{};
};

struct TimeStep {
  KOKKOS_FUNCTION operator double() const { return courant_over_cells / *fastest; }
  KOKKOS_FUNCTION void operator()(int /*i*/) const { *time += *this; }
  double courant_over_cells;
  double *fastest, *time;
};

/// It borrows the memory of the solver's Scalars.
inline std::function<int(int)> shallow_water_steps(app::water::Solver& solver) {
  const Number fastest = solver.device_fastest.view();
  const TimeStep time_step{solver.courant / solver.n, fastest.data(),
                           solver.device_time.view().data()};
  const auto step = [&] {
    solver.find_fastest_wave(Kokkos::Max<double, Kokkos::CudaSpace>(fastest));
    Kokkos::parallel_for("time", 1, time_step);
    solver.take_stages(time_step);
  };
  // Kokkos allocates at its first reduction of a size, which it may not do in a capture.
  solver.reset();
  solver.find_fastest_wave(Kokkos::Max<double, Kokkos::CudaSpace>(fastest));
  const NativeGraph<Cuda> two_steps(Kokkos::Cuda().cuda_stream(), [&] {
    step();
    step();
  });
  return [&solver, two_steps](int steps) {
    solver.reset();
    for (int done = 0; done < steps; done += 2) two_steps.launch();
    solver.time = solver.device_time.get();
    return steps;
  };
}

}  // namespace tether::bench::by_hand
#endif
