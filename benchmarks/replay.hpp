// SPDX-License-Identifier: Apache-2.0
#pragma once

// The steps of loops.hpp, replayed from graphs.

#include <Kokkos_Graph.hpp>

#include "loops.hpp"

namespace tether::bench {

enum class GraphKind : std::uint8_t { tether, kokkos_graph };

template <class B, GraphKind By>
class Replays final : public Workload {
  using Side = WithOrderedSpace<B>;

 public:
  Replays(std::size_t bytes, int instances, int steps) : m_steps(steps) {
    for (const Instance<B>& instance : partition<B>(instances)) {
      const auto exec = instance.space();
      const auto state = filled<Side>(exec, bytes / sizeof(double), 0);
      m_workers.push_back({exec, state, record(instance, state)});
    }
  }

  long run(int /*thread*/, long count) override {
    long done = 0;
    for (; done < count; done += m_steps * std::ssize(m_workers), ++m_launches) {
      for (const Worker& worker : m_workers) worker.launch();
    }
    note_peak();
    for (const Worker& worker : m_workers) worker.exec.fence();
    return done;
  }

  bool correct() override {
    return std::ranges::all_of(m_workers, [&](const Worker& worker) {
      return all_equal<Side>(worker.exec, worker.state, static_cast<double>(m_launches * m_steps));
    });
  }

 private:
  struct Worker {
    typename Side::Exec exec;
    Array<Side> state;
    std::function<void()> launch;
  };

  std::function<void()> record(const Instance<B>& instance, const Array<Side>& x) const {
    const auto exec = instance.space();
    const Range<Side> range(exec, 0, x.size());
    if constexpr (By == GraphKind::tether) {
      const Graph<B> graph = instance.capture([&](const auto& /*space*/) {
        for (long step = 0; step < m_steps; ++step) {
          const auto t = uninitialised<Side>(exec, x.size());
          Kokkos::parallel_for(range, Double{t.data(), x.data()});
          Kokkos::parallel_for(range, HalveAndAddOne{t.data(), x.data()});
        }
      });
      return [graph] { graph.launch(); };
    } else {
      const auto t = uninitialised<Side>(exec, x.size());
      auto graph = Kokkos::Experimental::create_graph(exec, [&](const auto& root) {
        Kokkos::Experimental::GraphNodeRef<typename Side::Exec> last = root;
        for (long step = 0; step < m_steps; ++step) {
          last = last.then_parallel_for(range, Double{t.data(), x.data()})
                     .then_parallel_for(range, HalveAndAddOne{t.data(), x.data()});
        }
      });
      return [graph, exec, t]() mutable { graph.submit(exec); };
    }
  }

  long m_steps;
  long m_launches = 0;
  std::vector<Worker> m_workers;
};

template <class B>
void add_replay_rows() {
  for (const auto& [size, bytes] : {std::pair("128KB", 128 * KiB), std::pair("2MB", 2 * MiB)}) {
    for (const int instances : {1, 8}) {
      for (const int steps : {1, 16}) {
        const Row row{"replay_" + std::string(size) + '_' + std::to_string(instances) + "i_" +
                          std::to_string(steps) + 's',
                      is_gpu<B> ? 4096 : 256};
        using Direct = Steps<B, WithOrderedSpace<B>>;
        add<B, Replays<B, GraphKind::tether>>(row, "tether", bytes, instances, steps);
        add<B, Direct>(row, "direct", bytes, instances, 1, Temporary::view);
        add<B, Direct>(row, "preallocated", bytes, instances, 1, Temporary::preallocated);
        if constexpr (has_kokkos_graph<B>) {
          add<B, Replays<B, GraphKind::kokkos_graph>>(row, "kokkos_graph", bytes, instances, steps);
        }
      }
    }
  }
}

}  // namespace tether::bench
