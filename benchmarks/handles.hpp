// SPDX-License-Identifier: Apache-2.0
#pragma once

// The cost of making and dropping instances, Views and workspaces.

#include <cstdlib>
#include <deque>

#include "sides.hpp"

#ifdef TETHER_BENCH_RMM
#include "../unit_tests/support/rmm_pool.hpp"
#endif

namespace tether::bench {

/// Makes and drops what `make(thread)` returns.
template <class Make>
class MakeAndDrop final : public Workload {
 public:
  explicit MakeAndDrop(Make make) : m_make(std::move(make)) {}

  long run(int thread, long count) override {
    if constexpr (requires { m_make.begin_batch(thread); }) m_make.begin_batch(thread);
    for (long i = 0; i < count; ++i) {
      auto made = m_make(thread);
      benchmark::DoNotOptimize(&made);
      note_peak();
    }
    return count;
  }

 private:
  Make m_make;
};

/// `prepare()` returns the function to repeat.
template <class B, class Prepare>
void add_cycle(const Row& row, const std::string& variant, const Prepare& prepare) {
  add(B::name, test::native_api<B>(), row, variant,
      [=] { return std::make_unique<MakeAndDrop<decltype(prepare())>>(prepare()); });
}

template <class B, class Side>
void add_view_row(const Row& row, const std::string& variant, std::size_t bytes) {
  add_cycle<B>(row, variant, [bytes] {
    return [exec = Side::create(), bytes](int) { return uninitialised<Side, char>(exec, bytes); };
  });
}

template <class B, class Side>
void add_space_rows(const std::string& variant, long batch) {
  add_cycle<B>({"wrap_stream", batch}, variant, [] {
    return
        [stream = std::make_shared<NativeStream<B>>()](int) { return Side::wrap(stream->get()); };
  });
  add_cycle<B>({"create_instance", batch}, variant,
               [] { return [](int) { return Side::create(); }; });
  add_view_row<B, Side>({"view_4KB", batch}, variant, 4 * KiB);
  add_view_row<B, Side>({"view_1MB", batch}, variant, MiB);
}

/// The rows that remain for a back end that Kokkos was built without.
template <class B>
void add_stream_rows() {
  add_cycle<B>({"wrap_stream", 1000}, "tether", [] {
    return [stream = std::make_shared<NativeStream<B>>()](int) {
      return Instance<B>{StreamRef<B>{stream->get()}};
    };
  });
  const Row create{"create_instance", 1000};
  add_cycle<B>(create, "tether", [] { return [](int) { return Instance<B>::create(); }; });
  add_cycle<B>(create, "native",
               [] { return [](int) { return std::make_unique<NativeStream<B>>(); }; });
}

template <class Free>
std::unique_ptr<void, Free> freed_by(void* data, Free free) {
  if (data == nullptr) throw std::bad_alloc();
  return {data, free};
}

/// A workspace is reused at once only if Tether has found its stream busy since the last fence. So
/// each thread's first batch, which is not timed, begins with a run of work.
template <class B>
struct TakeWorkspace {
  void begin_batch(int thread) {
    if (std::exchange(needs_work[thread], 0) == 0) return;
    for (int i = 0; i < 200; ++i)
      test::native_api<B>().fill(parts[thread].native(), (*this)(thread).data(), 0, MiB);
  }
  Workspace<B> operator()(int thread) const { return parts[thread].workspace(MiB); }

  std::vector<Instance<B>> parts;
  std::vector<int> needs_work;
};

template <class B>
void add_workspace_rows(const Row& row, bool after_work) {
  const auto streams = [row] { return std::make_shared<std::deque<NativeStream<B>>>(row.threads); };
  add_cycle<B>(row, "tether", [=] {
    return TakeWorkspace<B>{partition<B>(row.threads),
                            std::vector<int>(row.threads, after_work && is_gpu<B>)};
  });
  add_cycle<B>(row, is_gpu<B> ? "malloc_async" : "malloc", [streams] {
    test::NativeApi& api = test::native_api<B>();
    return [&api, own = streams(), cache = api.keep_async_memory()](int thread) {
      const test::AnyStream stream = (*own)[thread].get();
      return freed_by(api.allocate_async(stream, MiB),
                      [&api, stream](void* data) { api.free_async(stream, data); });
    };
  });
#ifdef TETHER_BENCH_RMM
  if constexpr (std::is_same_v<B, Cuda>) {
    struct Peer {
      std::shared_ptr<std::deque<NativeStream<B>>> streams;  // outlives the pool
      test::RmmPool pool{64 * MiB};
    };
    add_cycle<B>(row, "rmm", [streams] {
      auto peer = std::make_shared<Peer>();
      peer->streams = streams();
      return [peer](int thread) {
        const rmm::cuda_stream_view stream((*peer->streams)[thread].get());
        auto& pool = peer->pool;
        return freed_by(pool.allocate(stream, MiB),
                        [&pool, stream](void* data) { pool.deallocate(stream, data, MiB); });
      };
    });
  }
#endif
}

template <class B>
void add_handle_rows() {
  if constexpr (detail::HasSpace<B>) {
    add_space_rows<B, WithTether<B>>("tether", 1000);
    add_space_rows<B, Stock<B>>("kokkos", 50);
    add_view_row<B, WithOrderedSpace<B>>({"view_1MB_ordered", 1000}, "tether", MiB);
    add_view_row<B, Stock<B>>({"view_1MB_ordered", 50}, "kokkos", MiB);
  } else {
    add_stream_rows<B>();
  }
  add_workspace_rows<B>({"workspace", 2000}, /*after_work=*/true);
  if (is_gpu<B>) add_workspace_rows<B>({"workspace_idle", 2000}, /*after_work=*/false);
  add_workspace_rows<B>({"workspace_8_threads", 2000, 8}, /*after_work=*/true);
}

}  // namespace tether::bench
