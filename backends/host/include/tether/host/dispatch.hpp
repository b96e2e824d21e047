// SPDX-License-Identifier: Apache-2.0
#pragma once

// parallel_for, parallel_reduce and parallel_scan on the host space.

#include <tether/host/launch.hpp>
#include <tether/host/policies.hpp>
#include <type_traits>

namespace tether::detail::kokkos {

template <class Build, class Policy>
using LaunchOf = QueuedLaunch<Build, Policy::is_graph_kernel::value>;

template <class Functor, class Policy>
struct BuildFor {
  auto operator()(const KernelSpace& space, FirstError* error) const {
    return Kokkos::Impl::ParallelFor<Guarded<Functor>, typename Shape<Policy>::Inner, KernelSpace>(
        {&functor, error}, shape.on(space));
  }

  Functor functor;
  Shape<Policy> shape;
};

#if KOKKOS_VERSION >= 40000
/// Refers to the reducer that the task stores. Kokkos's reducer contains a copy of the user's
/// functor, which worker threads must not copy (see Guarded).
template <class Reducer>
struct ReducerRef {
  using value_type = typename Reducer::value_type;
  using pointer_type = typename Reducer::pointer_type;
  using reference_type = typename Reducer::reference_type;

  auto value_size() const { return reducer->value_size(); }
  auto value_count() const { return reducer->value_count(); }
  reference_type init(pointer_type value) const { return reducer->init(value); }
  void join(pointer_type into, const value_type* from) const { reducer->join(into, from); }
  void final(pointer_type value) const { reducer->final(value); }

  const Reducer* reducer;
};

template <class Combined, class Policy>
struct BuildReduce {
  using Reducer = ReducerRef<typename Combined::reducer_type>;
  using Inner =
      Kokkos::Impl::CombinedFunctorReducer<Guarded<typename Combined::functor_type>, Reducer>;
  using Value = typename Reducer::value_type;

  auto operator()(const KernelSpace& space, FirstError* error) const {
    return Kokkos::Impl::ParallelReduce<Inner, typename Shape<Policy>::Inner, KernelSpace>(
        Inner({&combined.get_functor(), error}, {&combined.get_reducer()}), shape.on(space),
        Kokkos::View<Value, Kokkos::HostSpace, Kokkos::MemoryUnmanaged>(result));
  }

  Combined combined;
  Shape<Policy> shape;
  Value* result;
  Kokkos::Impl::SharedAllocationTracker result_holder;
};

/// Kokkos looks for init and join on a scan's functor, so this wrapper forwards them.
template <class Functor, class Policy, class Total>
struct GuardedScan : Guarded<Functor> {
  using Analysis = Kokkos::Impl::FunctorAnalysis<Kokkos::Impl::FunctorPatternInterface::SCAN,
                                                 Policy, Functor, Total>;
  using Value = typename Analysis::value_type;
  static constexpr bool is_array = std::is_pointer_v<typename Analysis::reference_type>;
  using value_type =
      std::conditional_t<is_array, Value[], Value>;  // NOLINT(modernize-avoid-c-arrays)

  using Reducer = typename Analysis::Reducer;

  GuardedScan(const Reducer& scan, FirstError* first)
      : Guarded<Functor>{&scan.get_functor(), first},
        reducer(&scan),
        value_count(scan.value_count()) {}

  void init(Value& value) const
    requires(!is_array)
  {
    reducer->init(&value);
  }
  void init(Value* values) const
    requires is_array
  {
    reducer->init(values);
  }
  void join(Value& into, const Value& from) const
    requires(!is_array)
  {
    reducer->join(&into, &from);
  }
  void join(Value* into, const Value* from) const
    requires is_array
  {
    reducer->join(into, from);
  }

  const Reducer* reducer;
  unsigned value_count;
};

template <class Functor, class Policy, class Total = void>
struct BuildScan {
  using Scan = GuardedScan<Functor, Policy, Total>;
  struct Reducer : Scan::Reducer {
    Reducer(const Functor& functor) : Scan::Reducer(functor) {}  // from a launch's arguments
  };

  auto operator()(const KernelSpace& space, FirstError* error) const {
    using Inner = typename Shape<Policy>::Inner;
    if constexpr (std::is_void_v<Total>) {
      return Kokkos::Impl::ParallelScan<Scan, Inner, KernelSpace>({reducer, error},
                                                                  shape.on(space));
    } else {
      return Kokkos::Impl::ParallelScanWithTotal<Scan, Inner, Total, KernelSpace>(
          {reducer, error}, shape.on(space),
          Kokkos::View<Total, Kokkos::HostSpace, Kokkos::MemoryUnmanaged>(total));
    }
  }

  Reducer reducer;
  Shape<Policy> shape;
  Total* total = nullptr;
  Kokkos::Impl::SharedAllocationTracker total_holder{};
};
#endif

}  // namespace tether::detail::kokkos

namespace Kokkos::Impl {

namespace tether_host = tether::detail::kokkos;

template <class Functor, class Policy>
class ParallelFor<Functor, Policy, tether::HostExecutionSpace>
    : public tether_host::LaunchOf<tether_host::BuildFor<Functor, Policy>, Policy> {
 public:
  ParallelFor(const Functor& functor, const Policy& policy)
      : ParallelFor::QueuedLaunch(policy.space(), functor,
                                  tether_host::Shape<Policy>(policy, functor)) {}
};

/// This policy names no instance, so it runs at once, with all of Kokkos's host threads.
template <class Functor, class... Properties>
class ParallelFor<Functor, WorkGraphPolicy<Properties...>, tether::HostExecutionSpace> {
  using Policy = WorkGraphPolicy<Properties...>;

 public:
  ParallelFor(const Functor& functor, const Policy& policy)
      : m_functor(functor), m_policy(policy) {}

  void execute() const {
    const auto take_work = [this](int /*thread*/) noexcept {
      for (std::int32_t item = 0; (item = m_policy.pop_work()) != Policy::COMPLETED_TOKEN;) {
        if (item == Policy::END_TOKEN) continue;
        if constexpr (std::is_void_v<typename Policy::work_tag>) {
          m_functor(item);
        } else {
          m_functor(typename Policy::work_tag{}, item);
        }
        m_policy.completed_work(item);
      }
    };
    using Threads = RangePolicy<tether::HostExecutionSpace>;
    ParallelFor<decltype(take_work), Threads, tether::HostExecutionSpace>(
        take_work, Threads(0, tether::detail::thread_count(nullptr)))
        .execute();
  }

 private:
  Functor m_functor;
  Policy m_policy;
};

#if KOKKOS_VERSION >= 40000

template <class Combined, class Policy>
class ParallelReduce<Combined, Policy, tether::HostExecutionSpace>
    : public tether_host::LaunchOf<tether_host::BuildReduce<Combined, Policy>, Policy> {
 public:
  template <class Result>
  ParallelReduce(const Combined& combined, const Policy& policy, const Result& result)
      : ParallelReduce::QueuedLaunch(policy.space(), combined,
                                     tether_host::Shape<Policy>(policy, combined.get_functor()),
                                     result.data(), result.impl_track()) {
    static_assert(MemorySpaceAccess<HostSpace, typename Result::memory_space>::accessible,
                  "A reduction on Tether's host space needs a result that the host can write");
    tether::detail::check_result(result.data());
  }
};

template <class Functor, class Policy>
class ParallelScan<Functor, Policy, tether::HostExecutionSpace>
    : public tether_host::LaunchOf<tether_host::BuildScan<Functor, Policy>, Policy> {
 public:
  ParallelScan(const Functor& functor, const Policy& policy)
      : ParallelScan::QueuedLaunch(policy.space(), functor,
                                   tether_host::Shape<Policy>(policy, functor)) {}
};

template <class Functor, class Policy, class Total>
class ParallelScanWithTotal<Functor, Policy, Total, tether::HostExecutionSpace>
    : public tether_host::LaunchOf<tether_host::BuildScan<Functor, Policy, Total>, Policy> {
 public:
  template <class Result>
  ParallelScanWithTotal(const Functor& functor, const Policy& policy, const Result& result)
      : ParallelScanWithTotal::QueuedLaunch(policy.space(), functor,
                                            tether_host::Shape<Policy>(policy, functor),
                                            result.data(), result.impl_track()) {
    static_assert(MemorySpaceAccess<HostSpace, typename Result::memory_space>::accessible,
                  "A scan on Tether's host space needs a total that the host can write");
    tether::detail::check_result(result.data());
  }
};

#endif

}  // namespace Kokkos::Impl
