// SPDX-License-Identifier: Apache-2.0
#pragma once

// Short work beside long kernels on another stream.

#include <algorithm>
#include <latch>
#include <thread>

#include "kernels.hpp"

namespace tether::bench {

/// Keeps another instance busy from another thread, since a stock host kernel blocks its caller.
template <class Side>
class Background {
 public:
  Background(const Spinner<Side>& spinner, long turns, bool repeat)
      : m_thread([&spinner, turns, repeat, this](const std::stop_token& stop) {
          m_started.count_down();
          do {
            spinner.launch(turns);
            spinner.fence();
            // A stock host fence needs the lock that a kernel holds, and would never get it.
            std::this_thread::sleep_for(std::chrono::microseconds(20));
          } while (repeat && !stop.stop_requested());
        }) {
    m_started.wait();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }

 private:
  std::latch m_started{1};
  std::jthread m_thread;
};

/// The 99th percentile of a task that allocates, launches and fences.
template <class Side>
class ShortTasks final : public Workload {
 public:
  explicit ShortTasks(bool beside) : m_beside(beside) {}

  long run(int /*thread*/, long count) override {
    std::optional<Background<Side>> busy;
    if (m_beside) busy.emplace(m_spinner, m_turns, true);
    std::vector<double> times(count);
    for (double& time : times) {
      const Kokkos::Timer timer;
      filled<Side>(m_exec, 128 * KiB / sizeof(double), 1);
      time = timer.seconds();
    }
    const auto percentile = times.begin() + (count * 99 / 100);
    std::ranges::nth_element(times, percentile);
    seconds = *percentile;
    return count;
  }

 private:
  bool m_beside;
  typename Side::Exec m_exec = Side::create();
  Spinner<Side> m_spinner;
  long m_turns = m_spinner.turns_for(0.01);
};

template <class Side>
class DropBeside final : public Workload {
 public:
  explicit DropBeside(bool instance) : m_instance(instance) {}

  long run(int /*thread*/, long /*count*/) override {
    std::optional exec(Side::create());
    auto array =
        m_instance ? Array<Side>() : uninitialised<Side, double>(*exec, MiB / sizeof(double));
    note_peak();
    const Background<Side> busy(m_spinner, m_turns, false);
    const Kokkos::Timer timer;
    if (m_instance) exec.reset();
    array = {};
    seconds = timer.seconds();
    return 1;
  }

 private:
  bool m_instance;
  Spinner<Side> m_spinner;
  long m_turns = m_spinner.turns_for(0.1);
};

template <class B>
void add_latency_rows() {
  add_both<B, DropBeside>({.work = "drop_view_beside_100ms", .self_timed = true}, false);
  add_both<B, DropBeside>({.work = "drop_instance_beside_100ms", .self_timed = true}, true);
  Row row{.work = "p99_beside_10ms", .batch = 5000, .self_timed = true};
  add<B, ShortTasks<WithTether<B>>>(row, "tether", true);
  add<B, ShortTasks<WithTether<B>>>(row, "alone", false);
  row.batch = 100;  // each waits for a long kernel
  add<B, ShortTasks<Stock<B>>>(row, "kokkos", true);
}

}  // namespace tether::bench
