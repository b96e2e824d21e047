// SPDX-License-Identifier: Apache-2.0
// Heat diffusion on a ring of patches, each on an instance of its own. Every step exchanges halos,
// takes a temporary for each patch and computes a norm. The same source runs three ways: with stock
// Kokkos and fences, with Tether's joins, and replayed from one graph.

#include <cmath>
#include <iomanip>
#include <iostream>
#include <tether/tether.hpp>
#include <vector>

namespace app {

constexpr int patch_count = 8;
constexpr int cells = 16384;
constexpr int steps_per_graph = 16;
constexpr int steps = 20 * steps_per_graph;

template <class Exec, class Memory, class Scratch>
struct Patch {
  using Field = Kokkos::View<double*, Memory>;
  using Range = Kokkos::RangePolicy<Exec, Kokkos::IndexType<int>>;

  Exec exec;
  Field u{Kokkos::view_alloc(exec, "u"), cells};
  /// The neighbours read these, the patch's first and last cell. Even and odd steps each have a
  /// pair, so one join for each step is enough.
  Field edges{Kokkos::view_alloc(exec, "edges"), 4};
  Field norms{Kokkos::view_alloc(exec, "norms"), steps_per_graph};

  void reset(int index) const {
    const Field field = u;
    const Field ends = edges;
    Kokkos::parallel_for(
        "reset", Range(exec, 0, cells), KOKKOS_LAMBDA(int i) {
          field(i) = ((i + index) % 7) + index;
          if (i == 0 || i == cells - 1) ends(i == 0 ? 0 : 1) = field(i);
        });
  }

  void step(int number, const Patch& left, const Patch& right) const {
    const Kokkos::View<double*, Scratch> change(
        Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, "change"), cells);
    const Field field = u;
    const Field ends = edges;
    const Field before = left.edges;
    const Field after = right.edges;
    const int now = 2 * (number % 2);
    Kokkos::parallel_reduce(
        "change", Range(exec, 0, cells),
        KOKKOS_LAMBDA(int i, double& squares) {
          const double west = i > 0 ? field(i - 1) : before(now + 1);
          const double east = i < cells - 1 ? field(i + 1) : after(now);
          change(i) = 0.25 * (west + east - 2 * field(i));
          squares += change(i) * change(i);
        },
        Kokkos::subview(norms, number));
    Kokkos::parallel_for(
        "update", Range(exec, 0, cells), KOKKOS_LAMBDA(int i) {
          field(i) += change(i);
          if (i == 0 || i == cells - 1) ends(2 - now + (i == 0 ? 0 : 1)) = field(i);
        });
  }
};

/// `barrier` makes each patch's later work wait for the earlier work of all.
template <class Patches, class Barrier>
void take_steps(const Patches& patches, const Barrier& barrier) {
  for (int number = 0; number < steps_per_graph; ++number) {
    for (int i = 0; i < patch_count; ++i) {
      patches[i].step(number, patches[(i + patch_count - 1) % patch_count],
                      patches[(i + 1) % patch_count]);
    }
    barrier();
  }
}

struct Result {
  double seconds = 0;
  double last_norm = 0;
};

template <class Patches, class Run>
Result measure(const Patches& patches, const Run& run_steps) {
  Result result;
  for (const int count : {steps_per_graph, steps}) {  // the first pass warms up
    for (int i = 0; i < patch_count; ++i) patches[i].reset(i);
    Kokkos::fence();
    const Kokkos::Timer timer;
    for (int step = 0; step < count; step += steps_per_graph) run_steps();
    Kokkos::fence();
    result.seconds = timer.seconds();
  }
  for (const auto& patch : patches) {
    result.last_norm +=
        Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), patch.norms)(steps_per_graph - 1);
  }
  return result;
}

Result with_stock_kokkos() {
  using Exec = Kokkos::DefaultExecutionSpace;
  std::vector<Patch<Exec, Exec::memory_space, Exec::memory_space>> patches;
#if KOKKOS_VERSION >= 40000
  for (const Exec& exec :
       Kokkos::Experimental::partition_space(Exec(), std::vector(patch_count, 1)))
    patches.push_back({exec});
#else
  patches.resize(patch_count);
#endif
  return measure(patches, [&] { take_steps(patches, [] { Kokkos::fence(); }); });
}

Result with_tether(bool replayed) {
  const auto instances = tether::partition<>(patch_count);
  std::vector<Patch<tether::DefaultExecutionSpace, tether::MemorySpace<>, tether::OrderedSpace<>>>
      patches;
  patches.reserve(patch_count);
  for (const auto& instance : instances) patches.push_back({instance.space()});
  const auto direct = [&] { take_steps(patches, [&] { tether::join(instances); }); };
  if (!replayed) return measure(patches, direct);

  const tether::Graph<> graph = instances[0].capture([&](const auto& /*exec*/) {
    const tether::Event<> start = instances[0].record();
    for (const auto& instance : instances) instance.wait_for(start);
    direct();
  });
  return measure(patches, [&] { graph.launch(); });
}

bool report(const char* name, const Result& result, const Result& stock) {
  std::cout << std::left << std::setw(18) << name << std::right << std::fixed
            << std::setprecision(1) << std::setw(8) << result.seconds / steps * 1e6 << " us/step"
            << std::setw(7) << stock.seconds / result.seconds << "x   squared norm "
            << std::scientific << std::setprecision(9) << result.last_norm << '\n';
  return std::abs(result.last_norm - stock.last_norm) < 1e-9 * stock.last_norm;
}

}  // namespace app

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard guard(argc, argv);
  const app::Result stock = app::with_stock_kokkos();
  bool same = app::report("stock Kokkos", stock, stock);
  same &= app::report("Tether, joins", app::with_tether(false), stock);
  same &= app::report("Tether, replayed", app::with_tether(true), stock);
  std::cout << (same ? "All norms match" : "A norm DIFFERS from") << " stock Kokkos.\n";
  return same ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
