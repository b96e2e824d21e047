// SPDX-License-Identifier: Apache-2.0
#pragma once

// The memory that allocators hold on traces whose sizes drift, beside a stream that is never idle.

#include "../unit_tests/support/traces.hpp"
#include "handles.hpp"
#include "latency.hpp"

namespace tether::bench {

/// Returns memory for work on the instance, which its last copy frees.
using Allocate = std::function<std::shared_ptr<void>(std::size_t bytes)>;
using MakeAllocator = std::function<Allocate(test::AnyStream stream)>;

template <class B, class Visit>
void for_each_allocator(const Visit& visit) {
  const auto views_from = [](auto make_pool) {
    return [=](void* stream) -> Allocate {
      const auto exec =
          WithTether<B>::wrap(detail::Opaque<typename B::native_stream>::native(stream));
      return [exec, space = MemorySpace<B>(make_pool())](std::size_t bytes) {
        return std::shared_ptr<void>(space.allocate(exec, bytes),
                                     [=](void* data) { space.deallocate(data, bytes); });
      };
    };
  };
  visit("tether", views_from([] { return default_pool<B>(); }));
  if constexpr (is_gpu<B>) {
    visit("tether_on_driver_pool", views_from([] { return Pool<B>(NativePool<B>::create()); }));
    visit("malloc_async", [](void* stream) -> Allocate {
      test::NativeApi& api = test::native_api<B>();
      return [&api, stream, cache = api.keep_async_memory()](std::size_t bytes) {
        return std::shared_ptr<void>(api.allocate_async(stream, bytes),
                                     [&api, stream](void* data) { api.free_async(stream, data); });
      };
    });
  }
#ifdef TETHER_BENCH_RMM
  if constexpr (std::is_same_v<B, Cuda>) {
    visit("rmm", [](void* native) -> Allocate {
      const rmm::cuda_stream_view stream(static_cast<cudaStream_t>(native));
      const auto pool = std::make_shared<test::RmmPool>(64 * MiB);
      return [=](std::size_t bytes) {
        return std::shared_ptr<void>(pool->allocate(stream, bytes),
                                     [=](void* data) { pool->deallocate(stream, data, bytes); });
      };
    });
  }
#endif
}

/// The rows in which a pool of Tether's reserved more than its bound.
inline int broken_bounds = 0;

/// `most_live` is what the benchmark itself has held.
inline void check_bound(benchmark::State& state, std::size_t reserved, std::size_t most_live) {
  const std::size_t bound = (2 * most_live) + (256 * MiB);
  state.counters["bound_MB"] = static_cast<double>(bound) / MiB;
  state.counters["reserved_MB"] = static_cast<double>(reserved) / MiB;
  if (reserved <= bound) return;
  ++broken_bounds;
  state.SkipWithError(("the pool reserved " + std::to_string(reserved / MiB) +
                       " MB, above its bound of " + std::to_string(bound / MiB))
                          .c_str());
}

template <class B>
void play_trace(benchmark::State& state, std::string_view shape, const MakeAllocator& make) {
  test::NativeApi& api = test::native_api<B>();
  const NativeStream<B> stream;
  const Spinner<WithTether<B>> spinner;
  const Background<WithTether<B>> busy(spinner, spinner.turns_for(0.002), true);
  const Allocate allocate = make(stream.get());
  const std::size_t before = api.bytes_in_use();
  std::array<std::pair<std::shared_ptr<void>, std::size_t>, test::trace_slots> slots;
  std::size_t live = 0;
  std::size_t most_live = 0;
  std::size_t most_held = before;
  std::size_t most_reserved = 0;
  while (state.KeepRunning()) {
    for (const auto [slot, bytes] : test::make_trace(shape, 1)) {
      live -= std::exchange(slots[slot], {}).second;
      if (bytes == 0) continue;
      slots[slot] = {allocate(bytes), bytes};
      api.fill(stream.get(), slots[slot].first.get(), 1, 256);
      api.synchronize(stream.get());
      most_live = std::max(most_live, live += bytes);
      most_held = std::max(most_held, api.bytes_in_use());
      most_reserved = std::max(most_reserved, stats().bytes_reserved);
    }
  }
  state.counters["live_MB"] = static_cast<double>(most_live) / MiB;
  state.counters["held_MB"] = static_cast<double>(most_held - before) / MiB;
  check_bound(state, most_reserved, most_live);
}

}  // namespace tether::bench
