// SPDX-License-Identifier: Apache-2.0
// Conjugate gradients with a Jacobi preconditioner, on Kokkos's default instance, before and after
// a port to replay. The two solvers share all kernels, and differ only in where the scalars live.
#pragma once

#include <Kokkos_Core.hpp>
#include <tether/tether.hpp>

#include "class_lambda.hpp"

namespace app::cg {

using Exec = Kokkos::DefaultExecutionSpace;
using Vector = Kokkos::View<double*>;

inline constexpr double tolerance = 1e-10;
inline constexpr int max_iterations = 1000;

struct Dot {
  KOKKOS_FUNCTION void operator()(int i, double& sum) const { sum += a(i) * b(i); }
  Vector a;
  Vector b;
};

/// y = a x + b y. Each factor is a number, a Scalar or a formula of Scalars.
template <class A, class B>
void axpby(const A& a, const Vector& x, const B& b, const Vector& y) {
  Kokkos::parallel_for("axpby", y.size(), KOKKOS_LAMBDA(int i) { y(i) = (a * x(i)) + (b * y(i)); });
}

/// A diffusion problem with a varying reaction term, on a cube of n³ points.
struct Problem {
  explicit Problem(int points) : n(points), size(n * n * n) {}

  /// Sets x to zero, and the other vectors to match.
  void start() const {
    Kokkos::parallel_for(
        "start", size, KOKKOS_CLASS_LAMBDA(int i) {
          diagonal(i) = 6 + (0.01 * (i % 7));
          x(i) = 0;
          r(i) = 1 + (i % 3);
          p(i) = z(i) = r(i) / diagonal(i);
        });
  }

  /// q = A p
  void multiply() const {
    Kokkos::parallel_for(
        "multiply", size, KOKKOS_CLASS_LAMBDA(int i) {
          double sum = diagonal(i) * p(i);
          for (int stride = 1; stride < size; stride *= n) {
            const int position = i / stride % n;
            if (position > 0) sum -= p(i - stride);
            if (position < n - 1) sum -= p(i + stride);
          }
          q(i) = sum;
        });
  }

  void precondition() const {
    Kokkos::parallel_for(
        "precondition", size, KOKKOS_CLASS_LAMBDA(int i) { z(i) = r(i) / diagonal(i); });
  }

  double dot(const Vector& a, const Vector& b) const {
    double sum = 0;
    Kokkos::parallel_reduce("dot", size, Dot{a, b}, sum);
    return sum;
  }

  int n;
  int size;
  Vector diagonal{"diagonal", static_cast<std::size_t>(size)};
  Vector x{"x", diagonal.size()};
  Vector r{"r", diagonal.size()};
  Vector z{"z", diagonal.size()};
  Vector p{"p", diagonal.size()};
  Vector q{"q", diagonal.size()};
};

inline bool converged(double residual, double initial) {
  return residual <= tolerance * tolerance * initial;
}

/// Plain Kokkos. The host waits for each of the three dot products.
template <class System = Problem>
struct StockSolver {
  /// Returns the number of iterations.
  int solve(int most = max_iterations) {
    s.start();
    const double initial = s.dot(s.r, s.r);
    rz = s.dot(s.r, s.z);
    for (int iteration = 1; iteration <= most; ++iteration) {
      iterate();
      if (converged(residual, initial)) return iteration;
    }
    return most;
  }

  void iterate() {
    s.multiply();
    pq = s.dot(s.p, s.q);
    axpby(rz / pq, s.p, 1, s.x);
    axpby(-rz / pq, s.q, 1, s.r);
    residual = s.dot(s.r, s.r);
    s.precondition();
    old_rz = rz;
    rz = s.dot(s.r, s.z);
    axpby(1, s.z, rz / old_rz, s.p);
  }

  System s;
  double pq{}, rz{}, old_rz{};
  double residual{};
};

/// The port. The coefficients stay on the device, and only the residual comes to the host. Each
/// iteration is one launch of a graph.
struct ReplayedSolver {
  int solve(int most = max_iterations) {
    s.start();
    const double initial = s.dot(s.r, s.r);
    rz = s.dot(s.r, s.z);
    for (int iteration = 1; iteration <= most; ++iteration) {
      replay([this] { iterate(); });
      if (converged(residual.get(), initial)) return iteration;
    }
    return most;
  }

  void iterate() {
    s.multiply();
    Kokkos::parallel_reduce("dot", s.size, Dot{s.p, s.q}, pq.view());
    axpby(rz / pq, s.p, 1, s.x);
    axpby(-rz / pq, s.q, 1, s.r);
    residual = tether::reduce_async<double>("dot", s.size, Dot{s.r, s.r});
    s.precondition();
    old_rz = rz;
    Kokkos::parallel_reduce("dot", s.size, Dot{s.r, s.z}, rz.view());
    axpby(1, s.z, rz / old_rz, s.p);
  }

  Problem s;
  tether::Scalar<> pq{}, rz{}, old_rz{};
  tether::Future<double> residual{};
  tether::Replayer<> replay{};
};

/// The largest difference between two solutions.
inline double distance(const Problem& a, const Problem& b) {
  double largest = 0;
  Kokkos::parallel_reduce(
      "distance", a.size,
      KOKKOS_LAMBDA(int i, double& most) {
        const double gap = a.x(i) > b.x(i) ? a.x(i) - b.x(i) : b.x(i) - a.x(i);
        if (!(gap <= most)) most = gap;
      },
      Kokkos::Max<double>(largest));
  return largest;
}

}  // namespace app::cg
