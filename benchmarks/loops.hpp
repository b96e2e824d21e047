// SPDX-License-Identifier: Apache-2.0
#pragma once

// Loops that allocate as they go, over many instances and threads.

#include <algorithm>
#include <atomic>

#include "sides.hpp"

namespace tether::bench {

enum class Temporary : std::uint8_t { view, workspace, preallocated };

/// Two kernels with a temporary between them.
template <class B, class Side = WithTether<B>>
class Steps final : public Workload {
 public:
  Steps(std::size_t bytes, int instances, int threads, Temporary kind)
      : m_length(bytes / sizeof(double)), m_threads(threads) {
    const auto spaces = Side::partition(instances, threads);
    for (int i = 0; i < std::max(instances, threads); ++i) {
      const auto& exec = spaces[i % instances];
      Worker& worker =
          m_workers.emplace_back(Worker{exec, filled<Side>(exec, m_length, 0), {}, {}, 0});
      if (kind == Temporary::preallocated) worker.buffer = filled<Side>(exec, m_length, 0);
      if constexpr (std::is_same_v<Side, WithTether<B>>) {
        if (kind == Temporary::workspace) worker.instance = Instance<B>::of(exec);
      }
    }
  }

  long run(int thread, long count) override {
    long done = 0;
    while (done < count) {
      for (std::size_t i = thread; i < m_workers.size(); i += m_threads, ++done) step(m_workers[i]);
    }
    for (std::size_t i = thread; i < m_workers.size(); i += m_threads) m_workers[i].exec.fence();
    return done;
  }

  bool correct() override {
    return std::ranges::all_of(m_workers, [](const Worker& worker) {
      return all_equal<Side>(worker.exec, worker.state, static_cast<double>(worker.steps));
    });
  }

  struct alignas(64) Worker {
    typename Side::Exec exec;
    Array<Side> state;
    Array<Side> buffer;
    Instance<B> instance;  // for workspaces
    long steps;
  };

  void step(Worker& worker) const {
    if (worker.buffer.size() != 0) return step(worker, worker.buffer);
    if (!worker.instance.valid()) return step(worker, uninitialised<Side>(worker.exec, m_length));
    const Workspace<B> scratch = worker.instance.workspace(m_length * sizeof(double));
    step(worker, Array<Side>(static_cast<double*>(scratch.data()), m_length));
  }

  void step(Worker& worker, const Array<Side>& t) const {
    const Range<Side> range(worker.exec, 0, m_length);
    const Array<Side> x = worker.state;
    Kokkos::parallel_for(range, KOKKOS_LAMBDA(std::size_t i) { t(i) = 2 * x(i); });
    Kokkos::parallel_for(range, KOKKOS_LAMBDA(std::size_t i) { x(i) = (0.5 * t(i)) + 1; });
    ++worker.steps;
    note_peak();
  }

 private:
  std::size_t m_length;
  std::size_t m_threads;
  std::vector<Worker> m_workers;
};

/// Each problem allocates, sorts keys by counting and scanning, and reduces to check the order.
template <class Side>
class SmallProblems final : public Workload {
 public:
  SmallProblems(int instances, int threads)
      : m_spaces(Side::partition(instances, threads)), m_threads(threads) {}

  long run(int thread, long count) override {
    long done = 0;
    while (done < count) {
      for (std::size_t i = thread; i < m_spaces.size(); i += m_threads, ++done) solve(m_spaces[i]);
    }
    return done;
  }
  bool correct() override { return !m_wrong; }

  void solve(const typename Side::Exec& exec) {
    constexpr int length = 16384;
    constexpr int values = 1024;
    const Range<Side> all(exec, 0, length);
    const auto keys = uninitialised<Side, int>(exec, length);
    const auto sorted = uninitialised<Side, int>(exec, length);
    const Array<Side, int> starts(Kokkos::view_alloc(exec, "starts"), values);
    Kokkos::parallel_for(
        all, KOKKOS_LAMBDA(int i) {
          keys(i) = i * 7919 % values;
          Kokkos::atomic_fetch_add(&starts(keys(i)), 1);
        });
    Kokkos::parallel_scan(
        Range<Side>(exec, 0, values), KOKKOS_LAMBDA(int value, int& before, bool last) {
          const int count = starts(value);
          if (last) starts(value) = before;
          before += count;
        });
    Kokkos::parallel_for(
        all,
        KOKKOS_LAMBDA(int i) { sorted(Kokkos::atomic_fetch_add(&starts(keys(i)), 1)) = keys(i); });
    int misplaced = 0;
    Kokkos::parallel_reduce(
        all, KOKKOS_LAMBDA(int i, int& sum) { sum += sorted(i) == i / (length / values) ? 0 : 1; },
        misplaced);
    if (misplaced != 0) m_wrong = true;
    note_peak();
  }

 private:
  std::vector<typename Side::Exec> m_spaces;
  std::size_t m_threads;
  std::atomic<bool> m_wrong{false};
};

inline std::string layout(int instances, int threads) {
  return std::to_string(instances) + "i_" + std::to_string(threads) + 't';
}

template <class B>
void add_layouts(const std::string& size, std::size_t bytes, long steps) {
  for (const int instances : {1, 8, 64}) {
    for (const int threads : {1, 8}) {
      Row row{"step_" + size + '_' + layout(instances, threads), steps / threads, threads};
      const auto beside_preallocated = [&](Temporary kind) {
        add<B, Steps<B>>(row, "tether", bytes, instances, threads, kind);
        add<B, Steps<B>>(row, "preallocated", bytes, instances, threads, Temporary::preallocated);
      };
      beside_preallocated(Temporary::view);
      if (instances == 8 && stock_has_as_many_cores<B>(instances, threads)) {
        add<B, Steps<B, Stock<B>>>(row, "kokkos", bytes, instances, threads, Temporary::view);
      }
      const std::string work = row.work;
      row.work = work + "_workspace";
      // On the host both kinds wait for their work, and so cost the same.
      if (!std::is_same_v<B, Host>) beside_preallocated(Temporary::workspace);
      if (instances == 64) continue;
      row.work = work + "_ordered";
      add<B, Steps<B, WithOrderedSpace<B>>>(row, "tether", bytes, instances, threads,
                                            Temporary::view);
      add<B, Steps<B, WithOrderedSpace<B>>>(row, "preallocated", bytes, instances, threads,
                                            Temporary::preallocated);
    }
  }
}

template <class B>
void add_loop_rows() {
  constexpr bool host = !is_gpu<B>;
  add_layouts<B>("128KB", 128 * KiB, 1024);
  add_layouts<B>("2MB", 2 * MiB, host ? 128 : 1024);
  add_layouts<B>("32MB", 32 * MiB, host ? 16 : 256);
  if (!host) {
    const Row row{"step_1GB_8i_1t", 32};
    add<B, Steps<B>>(row, "tether", 1024 * MiB, 8, 1, Temporary::view);
    add<B, Steps<B>>(row, "preallocated", 1024 * MiB, 8, 1, Temporary::preallocated);
  }
  for (const auto& [instances, threads] : {std::pair(1, 1), std::pair(8, 8), std::pair(32, 8)}) {
    const Row row{"small_problems_" + layout(instances, threads), 32, threads};
    add<B, SmallProblems<WithTether<B>>>(row, "tether", instances, threads);
    // Kokkos 3 has one reduction buffer for all threads.
    if (threads > 1 && KOKKOS_VERSION < 40000) continue;
    add<B, SmallProblems<Stock<B>>>(row, "kokkos", instances, threads);
  }
}

}  // namespace tether::bench
