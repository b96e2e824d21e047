#pragma once

// parallel_for, parallel_reduce and parallel_scan on the host space.

#include <tether/host/launch.hpp>
#include <tether/host/policies.hpp>
#include <type_traits>

namespace tether::detail::kokkos {

template <class Functor>
using Guarded = std::conditional_t<needs_catching<Functor>, Catching<Functor>, Functor>;

#if KOKKOS_VERSION >= 40000
template <class Functor, class Value>
struct ScanValue {
  using type = Value;
};
template <class Functor, class Value>
  requires requires { typename Functor::value_type; }
struct ScanValue<Functor, Value> {
  using type = typename Functor::value_type;  // perhaps an array
};

template <class Functor, class Policy, class Total>
using GuardedScan = std::conditional_t<
    needs_catching<Functor>,
    CatchingScan<Functor,
                 typename ScanValue<Functor, typename Kokkos::Impl::FunctorAnalysis<
                                                 Kokkos::Impl::FunctorPatternInterface::SCAN,
                                                 Policy, Functor, Total>::value_type>::type>,
    Functor>;
#endif

}  // namespace tether::detail::kokkos

namespace Kokkos::Impl {

namespace tether_host = tether::detail::kokkos;

template <class Functor, class Policy>
class ParallelFor<Functor, Policy, tether::HostExecutionSpace> : public tether_host::QueuedLaunch {
  using Guarded = tether_host::Guarded<Functor>;
  using Closure = ParallelFor<Guarded, tether_host::KernelPolicy<Policy>, tether_host::KernelSpace>;

 public:
  ParallelFor(const Functor& functor, const Policy& policy)
      : QueuedLaunch(
            policy.space(),
            [&](tether_host::FirstError& error) {
              return Closure(tether_host::guard<Guarded>(functor, error),
                             tether_host::kernel_policy(policy));
            },
            functor) {}
};

#if KOKKOS_VERSION >= 40000

template <class Combined, class Policy>
class ParallelReduce<Combined, Policy, tether::HostExecutionSpace>
    : public tether_host::QueuedLaunch {
  using Guarded = tether_host::Guarded<typename Combined::functor_type>;
  using Inner = CombinedFunctorReducer<Guarded, typename Combined::reducer_type>;
  using Closure =
      ParallelReduce<Inner, tether_host::KernelPolicy<Policy>, tether_host::KernelSpace>;

 public:
  template <class Result>
  ParallelReduce(const Combined& combined, const Policy& policy, const Result& result)
      : QueuedLaunch(
            policy.space(),
            [&](tether_host::FirstError& error) {
              return Closure(Inner(tether_host::guard<Guarded>(combined.get_functor(), error),
                                   combined.get_reducer()),
                             tether_host::kernel_policy(policy), result);
            },
            combined, result) {}
};

template <class Functor, class Policy>
class ParallelScan<Functor, Policy, tether::HostExecutionSpace> : public tether_host::QueuedLaunch {
  using Guarded = tether_host::GuardedScan<Functor, Policy, void>;
  using Closure =
      ParallelScan<Guarded, tether_host::KernelPolicy<Policy>, tether_host::KernelSpace>;

 public:
  ParallelScan(const Functor& functor, const Policy& policy)
      : QueuedLaunch(
            policy.space(),
            [&](tether_host::FirstError& error) {
              return Closure(tether_host::guard<Guarded>(functor, error),
                             tether_host::kernel_policy(policy));
            },
            functor) {}
};

template <class Functor, class Policy, class Total>
class ParallelScanWithTotal<Functor, Policy, Total, tether::HostExecutionSpace>
    : public tether_host::QueuedLaunch {
  using Guarded = tether_host::GuardedScan<Functor, Policy, Total>;
  using Closure = ParallelScanWithTotal<Guarded, tether_host::KernelPolicy<Policy>, Total,
                                        tether_host::KernelSpace>;

 public:
  template <class Result>
  ParallelScanWithTotal(const Functor& functor, const Policy& policy, const Result& result)
      : QueuedLaunch(
            policy.space(),
            [&](tether_host::FirstError& error) {
              return Closure(tether_host::guard<Guarded>(functor, error),
                             tether_host::kernel_policy(policy), result);
            },
            functor, result) {}
};

#endif

}  // namespace Kokkos::Impl
