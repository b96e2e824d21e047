// SPDX-License-Identifier: Apache-2.0
#pragma once

// Heat diffusion on the unit square with cold edges, from one Fourier mode.

#include <Kokkos_Core.hpp>
#include <cmath>
#include <numbers>
#include <utility>

namespace app {

template <class Exec, class Memory>
class Heat {
 public:
  using Field = Kokkos::View<double*, Memory>;

  static constexpr int side = 512;  // 2 MB a field
  static constexpr int points = side * side;
  static constexpr double ratio = 0.2;  // time step over squared spacing; stable below 1/4

  Heat(Exec exec, int mode) : m_exec(std::move(exec)), m_mode(mode), m_u(field("u")) { reset(); }

  Field field(const char* label) const {
    return Field(Kokkos::view_alloc(m_exec, Kokkos::WithoutInitializing, std::string(label)),
                 points);
  }
  const Exec& exec() const { return m_exec; }

  void reset() {
    const Field u = m_u;
    const double k = wavenumber();
    Kokkos::parallel_for("heat::reset", all(), KOKKOS_LAMBDA(int i) { u(i) = shape(k, i); });
  }

  void step(const Field& change) const {
    const Field u = m_u;
    Kokkos::parallel_for(
        "heat::change", all(), KOKKOS_LAMBDA(int i) {
          const int x = i % side;
          const bool edge = x == 0 || x == side - 1 || i < side || i >= points - side;
          change(i) =
              edge ? 0 : ratio * (u(i - 1) + u(i + 1) + u(i - side) + u(i + side) - 4 * u(i));
        });
    Kokkos::parallel_for("heat::update", all(), KOKKOS_LAMBDA(int i) { u(i) += change(i); });
  }

  double residual(const Field& change) const {
    double squares = 0;
    Kokkos::parallel_reduce(
        "heat::residual", all(),
        KOKKOS_LAMBDA(int i, double& sum) { sum += change(i) * change(i); }, squares);
    return std::sqrt(squares / points);
  }

  /// The largest distance from the analytic solution, relative to its amplitude.
  double error(int steps) const {
    const Field u = m_u;
    const double k = wavenumber();
    const double amplitude = std::exp(-2 * k * k * ratio * steps);
    double worst = 0;
    Kokkos::parallel_reduce(
        "heat::error", all(),
        KOKKOS_LAMBDA(int i, double& most) {
          const double distance = fabs((u(i) / amplitude) - shape(k, i));
          if (!(distance <= most)) most = distance == distance ? distance : 1e300;  // NaN fails
        },
        Kokkos::Max<double>(worst));
    return worst;
  }

  KOKKOS_FUNCTION static double shape(double k, int i) {
    const int x = i % side;
    const int y = i / side;
    return sin(k * x) * sin(k * y);
  }

 private:
  Kokkos::RangePolicy<Exec, Kokkos::IndexType<int>> all() const { return {m_exec, 0, points}; }
  double wavenumber() const { return std::numbers::pi * m_mode / (side - 1); }

  Exec m_exec;
  int m_mode;
  Field m_u;
};

}  // namespace app
