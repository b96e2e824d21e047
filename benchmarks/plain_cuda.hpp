// SPDX-License-Identifier: Apache-2.0
// The same work as a CUDA programmer would write it. Kokkos only sets up and checks the arrays.
#pragma once

#include <deque>
#include <optional>

#include "native_graph.hpp"
#include "sides.hpp"

#if defined(KOKKOS_ENABLE_CUDA) && defined(__CUDACC__)
#define TETHER_BENCH_PLAIN_CUDA

namespace tether::bench::plain_cuda {

using Side = Stock<Cuda>;

template <class Body>
__global__ void each(std::size_t count, Body body) {
  const std::size_t i = (std::size_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  if (i < count) body(i);
}

template <class Body>
void launch(cudaStream_t stream, std::size_t count, const Body& body) {
  constexpr unsigned block = 256;
  each<<<(count + block - 1) / block, block, 0, stream>>>(count, body);
}

class Launch final : public Workload {
 public:
  long run(int /*thread*/, long count) override {
    for (long i = 0; i < count; ++i) launch(m_stream.get(), 1, Empty{});
    test::native_api<Cuda>().synchronize(m_stream.get());
    return count;
  }
  bool correct() override { return cudaGetLastError() == cudaSuccess; }

 private:
  NativeStream<Cuda> m_stream;
};

class Triad final : public Workload {
 public:
  explicit Triad(std::size_t bytes)
      : m_a(filled<Side>({}, bytes / sizeof(double), 3)),
        m_b(filled<Side>({}, m_a.size(), 2)),
        m_c(filled<Side>({}, m_a.size(), 5)) {}

  long run(int /*thread*/, long count) override {
    for (long i = 0; i < count; ++i)
      launch(m_stream.get(), m_a.size(), Body{m_a.data(), m_b.data(), m_c.data()});
    test::native_api<Cuda>().synchronize(m_stream.get());
    return count;
  }
  bool correct() override { return all_equal<Side>({}, m_a, 4.5); }

  struct Body {
    __device__ void operator()(std::size_t i) const { a[i] = b[i] + (0.5 * c[i]); }
    double *a, *b, *c;
  };

 private:
  NativeStream<Cuda> m_stream;
  Array<Side> m_a, m_b, m_c;
};

/// The steps of loops.hpp. Each takes its temporary from cudaMallocAsync. With `steps_per_graph`,
/// they are launched in graphs instead, and keep their temporary.
class Steps final : public Workload {
 public:
  Steps(std::size_t bytes, int streams, int steps_per_graph)
      : m_length(bytes / sizeof(double)),
        m_steps(std::max(steps_per_graph, 1)),
        m_workers(streams) {
    for (Worker& worker : m_workers) {
      worker.state = filled<Side>({}, m_length, 0);
      if (steps_per_graph == 0) continue;
      worker.buffer = filled<Side>({}, m_length, 0);
      worker.graph.emplace(worker.stream.get(), [&] {
        for (long i = 0; i < m_steps; ++i) step(worker, worker.buffer.data());
      });
    }
  }

  long run(int /*thread*/, long count) override {
    long done = 0;
    for (; done < count; done += m_steps * std::ssize(m_workers), m_taken += m_steps) {
      for (const Worker& worker : m_workers) worker.graph ? worker.graph->launch() : step(worker);
    }
    for (const Worker& worker : m_workers) m_api.synchronize(worker.stream.get());
    return done;
  }

  bool correct() override {
    return std::ranges::all_of(m_workers, [&](const Worker& worker) {
      return all_equal<Side>({}, worker.state, static_cast<double>(m_taken));
    });
  }

 private:
  struct Worker {
    NativeStream<Cuda> stream;
    Array<Side> state, buffer;
    std::optional<NativeGraph<Cuda>> graph;
  };

  void step(const Worker& worker) const {
    void* const t = m_api.allocate_async(worker.stream.get(), m_length * sizeof(double));
    step(worker, static_cast<double*>(t));
    m_api.free_async(worker.stream.get(), t);
  }

  void step(const Worker& worker, double* t) const {
    launch(worker.stream.get(), m_length, Double{t, worker.state.data()});
    launch(worker.stream.get(), m_length, HalveAndAddOne{t, worker.state.data()});
  }

  test::NativeApi& m_api = test::native_api<Cuda>();
  std::shared_ptr<void> m_cache = m_api.keep_async_memory();
  std::size_t m_length;
  long m_steps;
  long m_taken = 0;
  std::deque<Worker> m_workers;
};

}  // namespace tether::bench::plain_cuda
#endif
