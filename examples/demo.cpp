// SPDX-License-Identifier: Apache-2.0
// Independent heat problems on an application's own streams, with a temporary View every step.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <string>
#include <tether/tether.hpp>
#include <vector>

#include "heat.hpp"
#include "native_streams.hpp"

namespace {

constexpr int stream_count = 8;
constexpr bool on_host = std::is_same_v<tether::DefaultBackend, tether::Host>;
constexpr bool has_drop_in = !on_host && !std::is_same_v<tether::DefaultBackend, tether::Sycl>;
constexpr int steps_per_graph = 16;
constexpr int residual_every = (6 * steps_per_graph) + 1;
constexpr int steps = residual_every * (has_drop_in ? 10 : 1);  // the others may run on a CPU
constexpr double tolerance = 1e-3;

struct Result {
  double seconds_per_step = 0;
  double residual = 0;
  double error = 0;
};

enum class Way : std::uint8_t { temporaries, preallocated, replayed };

/// Records the steps of one graph, with a new temporary for each, as the direct loop has.
template <class Problem>
tether::Graph<> capture_steps(const Problem& problem) {
  return tether::Instance<>::of(problem.exec()).capture([problem](const auto& /*exec*/) {
    for (int step = 0; step < steps_per_graph; ++step) problem.step(problem.field("change"));
  });
}

template <class Memory, Way How, class Exec>
Result solve(const std::vector<Exec>& spaces) {
  using Problem = app::Heat<Exec, Memory>;
  std::vector<Problem> problems;
  std::vector<typename Problem::Field> buffers;
  std::vector<tether::Graph<>> graphs;
  for (const Exec& exec : spaces) {
    problems.emplace_back(exec, 4 + static_cast<int>(problems.size()));
    if constexpr (How == Way::preallocated) buffers.push_back(problems.back().field("change"));
    if constexpr (How == Way::replayed) graphs.push_back(capture_steps(problems.back()));
  }

  Result result;
  for (const int count : {residual_every, steps}) {  // the first pass warms up
    for (Problem& problem : problems) problem.reset();
    Kokkos::fence();
    const Kokkos::Timer timer;
    for (int step = 1; step <= count; ++step) {
      // The step that ends in a residual is always direct, since the host needs its result.
      const bool measures = step % residual_every == 0;
      if (How == Way::replayed && !measures) {
        for (const tether::Graph<>& graph : graphs) graph.launch();
        step += steps_per_graph - 1;
        continue;
      }
      for (std::size_t i = 0; i < problems.size(); ++i) {
        const auto change = How == Way::preallocated ? buffers[i] : problems[i].field("change");
        problems[i].step(change);
        if (measures) result.residual = problems[i].residual(change);
      }
    }
    Kokkos::fence();
    result.seconds_per_step = timer.seconds() / (count * stream_count);
  }
  for (const Problem& problem : problems)
    result.error = std::max(result.error, problem.error(steps));
  return result;
}

bool print(const char* name, const Result& result, const Result& stock) {
  std::cout << "  " << std::left << std::setw(22) << name << std::right << std::fixed
            << std::setprecision(1) << std::setw(8) << result.seconds_per_step * 1e6 << " us/step"
            << std::setw(7) << stock.seconds_per_step / result.seconds_per_step << "x"
            << std::scientific << "   residual " << result.residual << "   error " << result.error
            << '\n';
  return result.error < tolerance;
}

void announce(tether::Phase phase, const char* name) {
  tether::push_finalize_hook(phase, [name] {
    const tether::Stats now = tether::stats();
    std::cout << "  " << std::left << std::setw(11) << name
              << "hook sees instances: " << now.live_instances
              << ", MB: " << (now.bytes_reserved >> 20U)
              << ", streams owned by Tether: " << now.live_streams << '\n';
  });
}

/// Knows nothing of Tether. Its spaces must go before the streams do.
Result solve_with_stock_kokkos(const std::vector<app::NativeStream>& streams) {
  std::vector<decltype(app::stock_space(streams[0]))> spaces;
  std::ranges::transform(streams, std::back_inserter(spaces), app::stock_space);
  return solve<tether::MemorySpace<>::kokkos_space, Way::temporaries>(spaces);
}

int print_stock_result(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  std::vector<app::NativeStream> streams(stream_count);
  std::ranges::generate(streams, app::create_stream);
  const Result result = solve_with_stock_kokkos(streams);
  std::ranges::for_each(streams, app::destroy_stream);
  std::cout << result.seconds_per_step << ' ' << result.residual << ' ' << result.error << '\n';
  return 0;
}

/// Starts this program again, for its stock loop alone.
Result solve_under(const char* tether_run, const std::string& option) {
  setenv("LAUNCHER", tether_run, 1);
  setenv("DEMO", std::filesystem::read_symlink("/proc/self/exe").c_str(), 1);
  const std::string command = R"("$LAUNCHER" )" + option + R"( "$DEMO" --stock)";
  const std::unique_ptr<FILE, int (*)(FILE*)> child(popen(command.c_str(), "r"), pclose);
  Result result;
  if (child && std::fscanf(child.get(), "%lf %lf %lf", &result.seconds_per_step, &result.residual,
                           &result.error) == 3) {
    return result;
  }
  throw std::runtime_error(std::string("The demo did not run under ") + tether_run);
}

bool run_problems(std::vector<tether::Instance<>>& instances, const char* tether_run) {
  std::vector<app::NativeStream> streams(stream_count);
  std::ranges::generate(streams, app::create_stream);
  std::cout << stream_count << " heat problems on " << tether::DefaultBackend::name << " streams, "
            << steps << " steps each, with a 2 MB temporary a step\n";
  if (on_host) {
    std::cout
        << "This Kokkos has no GPU, so each stream is a queue on a CPU thread. The run shows that\n"
           "the answers agree and that teardown is safe. Any gain here comes from using more "
           "cores;\n"
           "the large gains are on GPUs, where Kokkos stops the device to free each View.\n";
  }

  const Result stock = solve_with_stock_kokkos(streams);

  std::vector<tether::DefaultExecutionSpace> spaces;
  spaces.reserve(streams.size());
  for (const app::NativeStream& stream : streams) {
    spaces.push_back(instances.emplace_back(tether::StreamRef<>{stream}).space());
  }
  bool correct = print("stock Kokkos", stock, stock);
  if (tether_run != nullptr && has_drop_in) {
    correct &= print("the same, tether-run", solve_under(tether_run, ""), stock);
    correct &= print("tether-run --no-wait", solve_under(tether_run, "--no-wait"), stock);
  }
  correct &=
      print("Tether, MemorySpace", solve<tether::MemorySpace<>, Way::temporaries>(spaces), stock);
  correct &=
      print("Tether, OrderedSpace", solve<tether::OrderedSpace<>, Way::temporaries>(spaces), stock);
  correct &=
      print("Tether, preallocated", solve<tether::MemorySpace<>, Way::preallocated>(spaces), stock);
  correct &= print("Tether, replayed", solve<tether::OrderedSpace<>, Way::replayed>(spaces), stock);

  instances[0].detach();  // this one goes on with a stream of Tether's
  std::ranges::for_each(streams, app::destroy_stream);
  std::cout << "The application's streams are destroyed; their instances live on.\n";
  return correct;
}

}  // namespace

/// With `--drop-in PATH-OF-TETHER-RUN`, it also shows the stock loop under the drop-in.
int main(int argc, char** argv) try {
  const std::string option = argc > 1 ? argv[1] : "";
  if (option == "--stock") return print_stock_result(argc, argv);
  const char* tether_run = option == "--drop-in" ? argv[2] : nullptr;
  std::vector<tether::Instance<>> instances;  // outlives Kokkos
  bool correct = false;
  {
    const Kokkos::ScopeGuard guard(argc, argv);
    announce(tether::Phase::streams, "streams");
    announce(tether::Phase::workspaces, "workspaces");
    announce(tether::Phase::instances, "instances");
    correct = run_problems(instances, tether_run);
    std::cout << "Order of teardown:\n";
  }
  const tether::Stats left = tether::stats();
  const std::size_t objects = left.live_instances + left.live_streams + left.live_events;
  std::cout << "Instances, streams and events left: " << objects << " (" << left.bytes_reserved
            << " bytes)\n"
            << (correct ? "All answers match" : "An answer DIFFERS from")
            << " the analytic solution.\n";
  return correct && objects + left.bytes_reserved == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
