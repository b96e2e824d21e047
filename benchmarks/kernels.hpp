// SPDX-License-Identifier: Apache-2.0
#pragma once

// Kernels cost the same on Tether's instances and memory as on Kokkos's own.

#include "plain_cuda.hpp"
#include "sides.hpp"

namespace tether::bench {

template <class Side>
class Launch final : public Workload {
 public:
  explicit Launch(bool fence_each) : m_fence_each(fence_each) {}

  long run(int /*thread*/, long count) override {
    for (long i = 0; i < count; ++i) {
      Kokkos::parallel_for(Range<Side>(m_exec, 0, 1), Empty{});
      if (m_fence_each) m_exec.fence();
    }
    m_exec.fence();
    return count;
  }

 private:
  typename Side::Exec m_exec = Side::create();
  bool m_fence_each;
};

inline constexpr std::size_t streamed_bytes = 1024 * MiB;

enum class Streaming : std::uint8_t { copy, triad, dot };

template <class Side>
class Bandwidth final : public Workload {
 public:
  explicit Bandwidth(Streaming kind)
      : m_kind(kind),
        m_a(filled<Side>(m_exec, length, 3)),
        m_b(filled<Side>(m_exec, length, 2)),
        m_c(filled<Side>(m_exec, kind == Streaming::triad ? length : 0, 5)) {}

  long run(int /*thread*/, long count) override {
    for (long i = 0; i < count; ++i) launch();
    m_exec.fence();
    return count;
  }

  void launch() {
    const Range<Side> range(m_exec, 0, length);
    const Array<Side> a = m_a;
    const Array<Side> b = m_b;
    const Array<Side> c = m_c;
    if (m_kind == Streaming::copy) {
      Kokkos::parallel_for(range, KOKKOS_LAMBDA(std::size_t i) { a(i) = b(i); });
    } else if (m_kind == Streaming::triad) {
      Kokkos::parallel_for(range, KOKKOS_LAMBDA(std::size_t i) { a(i) = b(i) + 0.5 * c(i); });
    } else {
      Kokkos::parallel_reduce(
          range, KOKKOS_LAMBDA(std::size_t i, double& sum) { sum += a(i) * b(i); }, m_dot);
    }
  }

  bool correct() override {
    if (m_kind == Streaming::dot) return m_dot == 6.0 * length;
    return all_equal<Side>(m_exec, m_a, m_kind == Streaming::copy ? 2 : 4.5);
  }

 private:
  static constexpr std::size_t length = streamed_bytes / sizeof(double);

  typename Side::Exec m_exec = Side::partition(1, 1)[0];
  Streaming m_kind;
  Array<Side> m_a, m_b, m_c;
  double m_dot = 0;
};

/// One thread's chain of dependent arithmetic, which leaves the rest of a GPU free.
template <class Side>
class Spinner {
 public:
  void launch(long turns) const {
    const Array<Side> out = m_out;
    Kokkos::parallel_for(
        Range<Side>(m_exec, 0, 1), KOKKOS_LAMBDA(int) {
          double x = out(0);
          for (long turn = 0; turn < turns; ++turn) x = (0.5 * x) + 1;
          out(0) = x;
        });
  }
  void fence() const { m_exec.fence(); }
  bool correct() const { return all_equal<Side>(m_exec, m_out, 2); }

  long turns_for(double seconds) const {
    constexpr long sample = 1000000;
    launch(1);
    fence();
    const Kokkos::Timer timer;
    launch(sample);
    fence();
    return static_cast<long>(sample * seconds / timer.seconds());
  }

 private:
  typename Side::Exec m_exec = Side::create();
  Array<Side> m_out = filled<Side>(m_exec, 1, 0);
};

template <class Side>
class TwoKernels final : public Workload {
 public:
  long run(int /*thread*/, long count) override {
    for (long i = 0; i < count; ++i) {
      for (const auto& spinner : m_spinners) spinner.launch(2000000);
    }
    for (const auto& spinner : m_spinners) spinner.fence();
    return count;
  }
  bool correct() override { return m_spinners[0].correct() && m_spinners[1].correct(); }

 private:
  std::array<Spinner<Side>, 2> m_spinners;
};

template <class B>
void add_kernel_rows() {
  constexpr long batch = is_gpu<B> ? 20 : 1;
  add_both<B, Launch>({"launch", 1000}, false);
  add_both<B, Launch>({"launch_and_fence", 200}, true);
  const auto streaming = [&](const char* work, int arrays) {
    return Row{.work = work, .batch = batch, .bytes = 1.0 * arrays * streamed_bytes};
  };
  add_both<B, Bandwidth>(streaming("copy_1GB", 2), Streaming::copy);
  add_both<B, Bandwidth>(streaming("triad_1GB", 3), Streaming::triad);
  add_both<B, Bandwidth>(streaming("dot_1GB", 2), Streaming::dot);
#ifdef TETHER_BENCH_PLAIN_CUDA
  if constexpr (std::is_same_v<B, Cuda>) {
    add<B, plain_cuda::Launch>({"launch", 1000}, "cuda");
    add<B, plain_cuda::Triad>(streaming("triad_1GB", 3), "cuda", streamed_bytes);
  }
#endif
  add_both<B, TwoKernels>({"two_instances", 4});
}

}  // namespace tether::bench
