// SPDX-License-Identifier: Apache-2.0
// The solvers among the examples over a range of sizes, on Kokkos's default instance. An item is an
// iteration or a step. Graphs are captured before the timing.

#include <algorithm>
#include <functional>
#include <string>

#include "../examples/conjugate_gradients.hpp"
#include "../examples/shallow_water.hpp"
#include "harness.hpp"
#include "rows.hpp"
#include "solvers_by_hand.hpp"

namespace tether::bench {
namespace {

/// The port's iterations, launched directly.
struct ScalarsWithoutGraph : app::cg::ReplayedSolver {
  explicit ScalarsWithoutGraph(const app::cg::Problem& problem) : ReplayedSolver{problem} {}

  int solve(int most) {
    s.start();
    const double initial = s.dot(s.r, s.r);
    rz = s.dot(s.r, s.z);
    for (int iteration = 1; iteration <= most; ++iteration) {
      iterate();
      if (app::cg::converged(residual.get(), initial)) return iteration;
    }
    return most;
  }
};

/// A few items are enough to show a wrong result.
constexpr int checked_items = 2;

template <class Solver>
class ConjugateGradients final : public Workload {
 public:
  explicit ConjugateGradients(int n) : m_solver{app::cg::Problem(n)} {}

  long run(int /*thread*/, long count) override {
    const int iterations = m_solver.solve(static_cast<int>(count));
    Kokkos::fence();
    return iterations;
  }

  bool correct() override {
    app::cg::StockSolver<> stock{app::cg::Problem(m_solver.s.n)};
    stock.solve(checked_items);
    run(0, checked_items);
    return app::cg::distance(stock.s, m_solver.s) < 1e-7;
  }

 private:
  Solver m_solver;
};

/// Takes an even number of steps from the start, and returns that number.
using TakeSteps = std::function<int(int steps)>;

class ShallowWater final : public Workload {
 public:
  using Prepare = TakeSteps (*)(app::water::Solver&);

  ShallowWater(int n, Prepare prepare) : m_solver(n), m_take_steps(prepare(m_solver)) {}

  long run(int /*thread*/, long count) override {
    const int steps = m_take_steps(static_cast<int>(count + (count % 2)));
    Kokkos::fence();
    return steps;
  }

  bool correct() override {
    app::water::Solver stock(m_solver.n);
    app::water::run_stock(stock, checked_items);
    run(0, checked_items);
    return app::water::distance(stock, m_solver) < 1e-7;
  }

 private:
  app::water::Solver m_solver;
  TakeSteps m_take_steps;
};

TakeSteps stock_steps(app::water::Solver& solver) {
  return [&solver](int steps) { return app::water::run_stock(solver, steps); };
}

TakeSteps replayed_steps(app::water::Solver& solver) {
  return [&solver, graph = app::water::capture_two_steps(solver)](int steps) {
    return app::water::run_replayed(solver, graph, steps);
  };
}

using B = DefaultBackend;

/// A run ends after it has updated so many points, or 32 times as many on a GPU.
Row solver_row(const std::string& work, long points, long words_per_point, long points_per_run) {
  const long items = (is_gpu<B> ? 32 : 1) * points_per_run / points;
  return {.work = work,
          .batch = std::clamp<long>(items, checked_items, 300),
          .bytes = static_cast<double>(points * words_per_point * sizeof(double))};
}

void add_conjugate_gradients(int n) {
  // The product and the preconditioner touch 3 vectors, the three updates 3, and the dots 2, 1, 2.
  constexpr long words_per_point = 20;
  Row row = solver_row("conjugate_gradients_" + std::to_string(n), 1L * n * n * n, words_per_point,
                       32000000);
  row.bytes *= 1 + (9.0 / words_per_point / static_cast<double>(row.batch));  // a solve's start
  add<B, ConjugateGradients<app::cg::ReplayedSolver>>(row, "tether", n);
  add<B, ConjugateGradients<app::cg::StockSolver<>>>(row, "kokkos", n);
#ifdef TETHER_BENCH_GRAPHS_BY_HAND
  add<B, ConjugateGradients<by_hand::ConjugateGradients>>(row, "cuda_graph", n);
#endif
  if (n != 32 || !is_gpu<B>) return;
  row.work += "_scalars";
  add<B, ConjugateGradients<ScalarsWithoutGraph>>(row, "tether", n);
  add<B, ConjugateGradients<app::cg::StockSolver<>>>(row, "kokkos", n);
}

void add_shallow_water(int n) {
  // The time step reads 3 fields. In each of 3 stages, the fluxes touch 12 and the update 15.
  constexpr long words_per_cell = 84;
  const Row row = solver_row("rk3_" + std::to_string(n), 1L * n * n, words_per_cell, 250000);
  add<B, ShallowWater>(row, "tether", n, &replayed_steps);
  add<B, ShallowWater>(row, "kokkos", n, &stock_steps);
#ifdef TETHER_BENCH_GRAPHS_BY_HAND
  add<B, ShallowWater>(row, "cuda_graph", n, &by_hand::shallow_water_steps);
#endif
}

}  // namespace

void add_solver_rows() {
  if (!test::native_api<B>().missing().empty()) return;
  for (const int n : {10, 20, 32, 50, 80, 125, 200}) add_conjugate_gradients(n);
  for (const int n : {32, 64, 128, 256, 450, 800, 1400}) add_shallow_water(n);
}

}  // namespace tether::bench
