// SPDX-License-Identifier: Apache-2.0
// The shallow-water equations on a periodic square, with third-order Runge-Kutta steps on Kokkos's
// default instance. The solver holds its Views, swaps them, and gets its time step from a
// reduction.
#pragma once

#include <Kokkos_Core.hpp>
#include <cmath>
#include <tether/tether.hpp>
#include <utility>

#include "class_lambda.hpp"

namespace app::water {

using Exec = Kokkos::DefaultExecutionSpace;
using Field = Kokkos::View<double**>;
using Box = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;

/// The depth, and the momenta along x and y, with one layer of ghost cells.
struct State {
  State(const std::string& name, int n)
      : field{Field(name + " h", n + 2, n + 2), Field(name + " hu", n + 2, n + 2),
              Field(name + " hv", n + 2, n + 2)} {}

  KOKKOS_FUNCTION double& operator()(int which, int i, int j) const { return field[which](i, j); }

  Kokkos::Array<Field, 3> field;
};

struct Solver {
  static constexpr double gravity = 9.81;
  static constexpr double courant = 0.4;

  explicit Solver(int cells) : n(cells) {}

  void reset() {
    Kokkos::parallel_for(
        "reset", Box({1, 1}, {n + 1, n + 1}), KOKKOS_CLASS_LAMBDA(int i, int j) {
          now(0, i, j) = 4 * i < n && 2 * j < n ? 2 : 1;
          now(1, i, j) = now(2, i, j) = 0;
        });
    device_time = 0;
    time = 0;
  }

  /// The speed of the fastest wave along one axis.
  KOKKOS_FUNCTION double speed(int axis, int i, int j) const {
    return fabs(now(1 + axis, i, j) / now(0, i, j)) + sqrt(gravity * now(0, i, j));
  }

  KOKKOS_FUNCTION double flux_in_cell(int axis, int which, int i, int j) const {
    const double h = now(0, i, j);
    const double pressure = which == 1 + axis ? 0.5 * gravity * h * h : 0;
    return (now(which, i, j) * now(1 + axis, i, j) / h) + pressure;
  }

  /// `result` is a reducer, for a double or a Scalar.
  template <class Result>
  void find_fastest_wave(Result&& result) const {
    Kokkos::parallel_reduce(
        "fastest_wave", Box({1, 1}, {n + 1, n + 1}),
        KOKKOS_CLASS_LAMBDA(int i, int j, double& most) {
          most = fmax(most, fmax(speed(0, i, j), speed(1, i, j)));
        },
        std::forward<Result>(result));
  }

  void fill_ghosts(int axis) const {
    Kokkos::parallel_for(
        "fill_ghosts", n + 2, KOKKOS_CLASS_LAMBDA(int k) {
          for (int which = 0; which < 3; ++which) {
            if (axis == 0) {
              now(which, 0, k) = now(which, n, k);
              now(which, n + 1, k) = now(which, 1, k);
            } else {
              now(which, k, 0) = now(which, k, n);
              now(which, k, n + 1) = now(which, k, 1);
            }
          }
        });
  }

  /// Rusanov's flux through the face that follows each cell.
  void find_fluxes(int axis) const {
    Kokkos::parallel_for(
        "find_fluxes", Box({axis, 1 - axis}, {n + 1, n + 1}), KOKKOS_CLASS_LAMBDA(int i, int j) {
          const int k = i + 1 - axis;
          const int l = j + axis;
          const double wave = fmax(speed(axis, i, j), speed(axis, k, l));
          for (int which = 0; which < 3; ++which) {
            const double both = flux_in_cell(axis, which, i, j) + flux_in_cell(axis, which, k, l);
            const State& flux = axis == 0 ? flux_x : flux_y;
            flux(which, i, j) = 0.5 * (both - (wave * (now(which, k, l) - now(which, i, j))));
          }
        });
  }

  /// One stage, which keeps the share `weight` of the state at the start of the step. `time_step`
  /// is a double, or a formula of Scalars.
  template <class TimeStep>
  void update(double weight, const TimeStep& time_step) const {
    Kokkos::parallel_for(
        "update", Box({1, 1}, {n + 1, n + 1}), KOKKOS_CLASS_LAMBDA(int i, int j) {
          for (int which = 0; which < 3; ++which) {
            if (weight == 0) start(which, i, j) = now(which, i, j);
            const double outflow = flux_x(which, i, j) - flux_x(which, i - 1, j) +
                                   flux_y(which, i, j) - flux_y(which, i, j - 1);
            const double advanced = now(which, i, j) - (time_step * n * outflow);
            next(which, i, j) = (weight * start(which, i, j)) + ((1 - weight) * advanced);
          }
        });
  }

  template <class TimeStep>
  void take_stages(const TimeStep& time_step) {
    for (const double weight : {0.0, 3.0 / 4, 1.0 / 3}) {
      for (const int axis : {0, 1}) fill_ghosts(axis);
      for (const int axis : {0, 1}) find_fluxes(axis);
      update(weight, time_step);
      std::swap(now, next);
    }
  }

  /// The step as plain Kokkos has it. The host waits for the reduction, and computes the time step.
  void step_on_host() {
    double fastest = 0;
    find_fastest_wave(Kokkos::Max<double>(fastest));
    const double time_step = courant / n / fastest;
    time += time_step;
    take_stages(time_step);
  }

  /// The step that can be replayed. The time and the time step stay on the device.
  void step_on_device() {
    find_fastest_wave(device_fastest.reducer<Kokkos::Max>());
    const auto time_step = courant / n / device_fastest;
    device_time += time_step;
    take_stages(time_step);
  }

  int n;
  State now{"now", n};
  State next{"next", n};
  State start{"start", n};
  State flux_x{"flux x", n};
  State flux_y{"flux y", n};
  double time = 0;
  tether::Scalar<> device_time;
  tether::Scalar<> device_fastest;
};

inline int run_stock(Solver& solver, int steps) {
  solver.reset();
  for (int step = 0; step < steps; ++step) solver.step_on_host();
  return steps;
}

/// A step swaps two states three times. After two steps they are back where the graph expects them.
inline tether::Graph<> capture_two_steps(Solver& solver) {
  return tether::Instance<>::of(Exec()).capture([&solver] {
    solver.step_on_device();
    solver.step_on_device();
  });
}

/// The number of steps must be even.
inline int run_replayed(Solver& solver, const tether::Graph<>& two_steps, int steps) {
  solver.reset();
  for (int step = 0; step < steps; step += 2) two_steps.launch();
  solver.time = solver.device_time.get();
  return steps;
}

/// The sum of the differences in depth and in time between two solvers.
inline double distance(const Solver& a, const Solver& b) {
  double total = 0;
  Kokkos::parallel_reduce(
      "distance", Box({1, 1}, {a.n + 1, a.n + 1}),
      KOKKOS_LAMBDA(int i, int j, double& sum) { sum += fabs(a.now(0, i, j) - b.now(0, i, j)); },
      total);
  return total + std::abs(a.time - b.time);
}

}  // namespace app::water
