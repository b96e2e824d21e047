// SPDX-License-Identifier: Apache-2.0
// The other public calls, small and large, each beside what a program without Tether would write.

#include <Kokkos_Graph.hpp>
#include <array>
#include <cmath>
#include <mutex>
#include <random>
#include <stdexcept>
#include <unordered_map>

#include "rows.hpp"
#include "sides.hpp"

namespace tether::bench {
namespace {

using Call = std::function<void()>;

/// Repeats a call, and then waits for its work.
class Repeat final : public Workload {
 public:
  explicit Repeat(const std::function<Call()>& prepare) : m_call(prepare()) {}

  long run(int /*thread*/, long count) override {
    for (long i = 0; i < count; ++i) m_call();
    Kokkos::fence();
    return count;
  }

 private:
  Call m_call;
};

/// `prepare()` returns the call to repeat.
template <class B>
void add_call(const Row& row, const char* variant, const std::function<Call()>& prepare) {
  add<B, Repeat>(row, variant, prepare);
}

void expect(bool is_right) {
  if (!is_right) throw std::runtime_error("A benchmark's result is wrong.");
}

template <class Exec>
void launch_empty(const Exec& exec) {
  Kokkos::parallel_for(Kokkos::RangePolicy<Exec>(exec, 0, 1), Empty{});
}

struct Count {
  KOKKOS_FUNCTION void operator()(int /*i*/, double& sum) const { sum += 1; }
};

/// Sizes from 100 bytes to 30 MB, evenly spread over their logarithm.
class MixedSizes {
 public:
  std::size_t operator()() { return static_cast<std::size_t>(std::pow(10, m_exponent(m_random))); }

 private:
  std::mt19937 m_random{1};
  std::uniform_real_distribution<> m_exponent{2, 7.5};
};

template <class B>
void add_scalar_rows() {
  using Number = Kokkos::View<double, typename Stock<B>::Memory>;
  const Row write{"scalar_write", 500};
  add_call<B>(write, "tether", [] {
    return [number = Scalar<double, B>(Instance<B>::create())]() mutable { number = 0.3; };
  });
  add_call<B>(write, "kokkos", [] {
    return [exec = Stock<B>::create(), number = Number("")] { deep_copy(exec, number, 0.3); };
  });
  const Row read{"scalar_read", 500};
  add_call<B>(read, "tether", [] {
    return [number = Scalar<double, B>(Instance<B>::create(), 3)] { expect(number.get() == 3); };
  });
  add_call<B>(read, "kokkos", [] {
    return [exec = Stock<B>::create(), number = Number("")] {
      double value = 1;
      deep_copy(exec, value, number);
      exec.fence();
      expect(value == 0);
    };
  });
}

/// The host needs the results of `sums` reductions.
template <class B>
void add_reduction_row(const Row& row, int sums, int length) {
  add_call<B>(row, "tether", [=] {
    return [=, range = Range<WithTether<B>>(WithTether<B>::partition(1, 1)[0], 0, length)] {
      std::vector<Future<double, B>> results(sums);
      for (auto& result : results) result = reduce_async<double>("sum", range, Count{});
      for (const auto& result : results) result.then([=](double sum) { expect(sum == length); });
    };
  });
  add_call<B>(row, "kokkos", [=] {
    return [=, range = Range<Stock<B>>(Stock<B>::partition(1, 1)[0], 0, length)] {
      for (int i = 0; i < sums; ++i) {
        double sum = 0;
        Kokkos::parallel_reduce("sum", range, Count{}, sum);
        expect(sum == length);
      }
    };
  });
}

/// Stock Kokkos can order two instances only by a fence.
template <class B>
void add_order_row(int count) {
  const Row row{"join_" + std::to_string(count), 100};
  add_call<B>(row, "tether", [=] {
    return [instances = partition<B>(count, {.threads = 1})] {
      for (const auto& instance : instances) launch_empty(instance.space());
      join(instances);
    };
  });
  add_call<B>(row, "kokkos", [=] {
    std::vector<typename Stock<B>::Exec> spaces(count);
    std::ranges::generate(spaces, Stock<B>::create);
    return [spaces] {
      for (const auto& exec : spaces) launch_empty(exec);
      for (const auto& exec : spaces) exec.fence();
    };
  });
}

template <class B>
void add_instance_rows() {
  const Row keep{"keep_alive", 500};
  add_call<B>(keep, "tether", [] {
    return [instance = Instance<B>::create()] {
      launch_empty(instance.space());
      instance.keep_alive(std::make_unique<int>());
    };
  });
  add_call<B>(keep, "kokkos", [] {
    return [exec = Stock<B>::create()] {
      const auto object = std::make_unique<int>();
      launch_empty(exec);
      exec.fence();
    };
  });
  const Row cached{"cached", 5000};
  add_call<B>(cached, "tether", [] {
    return [instance = Instance<B>::create()] {
      expect(*instance.template cached<int>(7, [] { return 1; }) == 1);
    };
  });
  add_call<B>(cached, "locked_map", [] {
    using Map = std::unordered_map<int, std::shared_ptr<int>>;
    return [map = Map{{7, std::make_shared<int>(1)}}, mutex = std::make_shared<std::mutex>()] {
      const std::lock_guard lock(*mutex);
      expect(*std::shared_ptr(map.at(7)) == 1);
    };
  });
  add_call<B>({"instance_of_stock_space", 5000}, "tether", [] {
    return [exec = Stock<B>::create()] { expect(Instance<B>::of(exec).valid()); };
  });
}

/// The same code makes Views in one of Tether's spaces, and in Kokkos's match.
template <class B, class Space>
void add_view_rows(const std::string& name) {
  const auto add_side = [&]<class Side, class Memory>(const char* variant, Side, const Memory&) {
    using View = Kokkos::View<char*, Memory>;
    const auto make = [](const typename Side::Exec& exec, std::size_t bytes) {
      return View(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, "view"), bytes);
    };
    for (const std::size_t kilobytes : {3, 50000}) {
      add_call<B>({name + '_' + std::to_string(kilobytes) + "KB", 10}, variant,
                  [=] { return [=, exec = Side::create()] { make(exec, kilobytes * KiB); }; });
    }
    add_call<B>({name + "_mixed_sizes", 64}, variant, [=] {
      return [=, exec = Side::create(), size = MixedSizes(), live = std::array<View, 16>(),
              next = 0U]() mutable { live[next++ % live.size()] = make(exec, size()); };
    });
  };
  add_side("tether", WithTether<B>(), Space());
  add_side("kokkos", Stock<B>(), typename Space::kokkos_space());
}

/// `use(instance, take)` is one item, where `take(bytes)` fills the start of new scratch memory.
template <class B, class Use>
void add_scratch_row(const Row& row, const Use& use) {
  test::NativeApi& api = test::native_api<B>();
  add_call<B>(row, "tether", [&api, use] {
    return [&api, use = use, instance = Instance<B>::create()]() mutable {
      use(instance, [&](std::size_t bytes) {
        api.fill(instance.native(), instance.workspace(bytes).data(), 0, 64);
      });
    };
  });
  add_call<B>(row, "malloc_async", [&api, use] {
    return [&api, use = use, instance = Instance<B>::create(),
            cache = api.keep_async_memory()]() mutable {
      use(instance, [&](std::size_t bytes) {
        void* const data = api.allocate_async(instance.native(), bytes);
        api.fill(instance.native(), data, 0, 64);
        api.free_async(instance.native(), data);
      });
    };
  });
}

template <class B>
void add_scratch_rows() {
  add_scratch_row<B>(
      {"scratch_mixed_sizes", 500},
      [size = MixedSizes()](const auto&, const auto& take) mutable { take(size()); });
  add_scratch_row<B>({"scratch_and_fence", 500}, [](const auto& instance, const auto& take) {
    take(300 * KiB);
    instance.fence();
  });
}

#ifdef TETHER_WITH_REPLAY
/// A graph that is made, launched once, and dropped.
template <class B>
void add_capture_row(int kernels) {
  const Row row{"capture_" + std::to_string(kernels) + "_kernels", 5};
  add_call<B>(row, "tether", [=] {
    return [=, instance = Instance<B>::create()] {
      const auto launch_all = [=](const auto& exec) {
        for (int i = 0; i < kernels; ++i) launch_empty(exec);
      };
      instance.capture(launch_all).launch();
      instance.fence();
    };
  });
  if constexpr (has_kokkos_graph<B>) {
    add_call<B>(row, "kokkos_graph", [=] {
      return [=, exec = Stock<B>::create()] {
        auto graph = Kokkos::Experimental::create_graph(exec, [&](const auto& root) {
          Kokkos::Experimental::GraphNodeRef<typename Stock<B>::Exec> last = root;
          for (int i = 0; i < kernels; ++i)
            last = last.then_parallel_for(Range<Stock<B>>(exec, 0, 1), Empty{});
        });
        graph.submit(exec);
        exec.fence();
      };
    });
  }
}

template <class B>
void add_graph_rows() {
  add_capture_row<B>(3);
  add_capture_row<B>(700);
  const auto step = [](const Instance<B>& instance) {
    launch_empty(instance.space());
    instance.then_host([] {});
    launch_empty(instance.space());
  };
  const auto captured = [step] {
    const auto instance = Instance<B>::create();
    return instance.capture([=] { step(instance); });
  };
  const Row row{"then_host", 200};
  add_call<B>(row, "tether", [=] { return [graph = captured()] { graph.launch(); }; });
  add_call<B>(row, "direct",
              [=] { return [=, instance = Instance<B>::create()] { step(instance); }; });
  add_call<B>({"stale", 5000}, "tether",
              [=] { return [graph = captured()] { benchmark::DoNotOptimize(graph.stale()); }; });
}
#endif

}  // namespace

/// Only on the default back end, since these take long to compile.
void add_call_rows() {
  using B = DefaultBackend;
  if (!test::native_api<B>().missing().empty()) return;
  add_scalar_rows<B>();
  add_reduction_row<B>({"sum_of_777", 200}, 1, 777);
  add_reduction_row<B>({"sum_of_30M", 5}, 1, 30000001);
  add_reduction_row<B>({"ten_sums_of_777", 50}, 10, 777);
  add_order_row<B>(2);
  add_order_row<B>(12);
  add_instance_rows<B>();
  add_view_rows<B, MemorySpace<B>>("memory_space");
  add_view_rows<B, OrderedSpace<B>>("ordered_space");
  if constexpr (is_gpu<B>) {
    add_view_rows<B, PinnedSpace<B>>("pinned_space");
    add_view_rows<B, SharedSpace<B>>("shared_space");
    add_scratch_rows<B>();
  }
#ifdef TETHER_WITH_REPLAY
  add_graph_rows<B>();
#endif
}

}  // namespace tether::bench
