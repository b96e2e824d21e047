#pragma once

// Restates a policy on the host space as the same policy on the queue's own Kokkos instance.

#include <concepts>
#include <tether/host/space.hpp>
#include <utility>

namespace tether::detail::kokkos {

template <template <class...> class Policy, class Traits, class... More>
using OnKernelSpace =
    Policy<KernelSpace, typename Traits::schedule_type,
           Kokkos::IndexType<typename Traits::index_type>, typename Traits::work_tag, More...>;

template <class... Properties>
auto kernel_policy(const Kokkos::RangePolicy<Properties...>& policy) {
  OnKernelSpace<Kokkos::RangePolicy, Kokkos::RangePolicy<Properties...>> inner(
      kernel_space(policy.space().impl_queue()), policy.begin(), policy.end());
  if (policy.chunk_size() > 0) inner = inner.set_chunk_size(static_cast<int>(policy.chunk_size()));
  return inner;
}

template <class... Properties>
auto kernel_policy(const Kokkos::MDRangePolicy<Properties...>& policy) {
  using Outer = Kokkos::MDRangePolicy<Properties...>;
  return OnKernelSpace<Kokkos::MDRangePolicy, Outer, typename Outer::iteration_pattern>(
      kernel_space(policy.space().impl_queue()), policy.m_lower, policy.m_upper, policy.m_tile);
}

template <class... Properties>
auto kernel_policy(const Kokkos::TeamPolicy<Properties...>& policy) {
  return policy.impl_kernel_policy();
}

template <class Policy>
using KernelPolicy = decltype(kernel_policy(std::declval<const Policy&>()));

template <class Policy, class Functor>
concept ForwardedToKernelSpace =
    std::same_as<typename Policy::execution_space, KernelSpace> &&
    std::same_as<typename Functor::execution_space, HostExecutionSpace>;

template <class Policy>
struct AsOnHostSpace : Policy {
  using execution_space = HostExecutionSpace;
};

}  // namespace tether::detail::kokkos

namespace Kokkos::Impl {

// Kokkos insists that a functor which names its execution space names the policy's.
#if KOKKOS_VERSION >= 40000
template <class Pattern, class Policy, class Functor, class Value>
  requires tether::detail::kokkos::ForwardedToKernelSpace<Policy, Functor>
struct FunctorAnalysis<Pattern, Policy, Functor, Value>
    : FunctorAnalysis<Pattern, tether::detail::kokkos::AsOnHostSpace<Policy>, Functor, Value> {};
#else
template <class Pattern, class Policy, class Functor>
  requires tether::detail::kokkos::ForwardedToKernelSpace<Policy, Functor>
struct FunctorAnalysis<Pattern, Policy, Functor>
    : FunctorAnalysis<Pattern, tether::detail::kokkos::AsOnHostSpace<Policy>, Functor> {};
#endif

/// A team policy on the host space forwards to one on the queue's Kokkos instance.
template <class... Properties>
class TeamPolicyInternal<tether::HostExecutionSpace, Properties...>
    : public PolicyTraits<Properties...> {
  using Inner = tether::detail::kokkos::OnKernelSpace<TeamPolicy, PolicyTraits<Properties...>>;

 public:
  using execution_policy = TeamPolicyInternal;
  using traits = PolicyTraits<Properties...>;
  using execution_space = tether::HostExecutionSpace;
  using member_type = typename Inner::member_type;

  /// The team size and the vector length are each a number or Kokkos::AUTO.
  template <class Team, class Vector = int>
  TeamPolicyInternal(execution_space space, int league, const Team& team, const Vector& vector = 1)
      : m_space(std::move(space)),
        m_inner(tether::detail::kernel_space(m_space.impl_queue()), league, team, vector) {}
  template <class Team, class Vector = int>
  TeamPolicyInternal(int league, const Team& team, const Vector& vector = 1)
      : TeamPolicyInternal(execution_space(), league, team, vector) {}
  template <class... Others>
  TeamPolicyInternal(const TeamPolicyInternal<execution_space, Others...>& other)
      : m_space(other.space()), m_inner(other.impl_kernel_policy()) {}
#if KOKKOS_VERSION >= 50000
  TeamPolicyInternal(PolicyUpdate tag, const TeamPolicyInternal& other, execution_space space)
      : m_space(std::move(space)),
        m_inner(tag, other.m_inner, tether::detail::kernel_space(m_space.impl_queue())) {}
#endif

  const execution_space& space() const { return m_space; }
  const Inner& impl_kernel_policy() const { return m_inner; }

  int league_size() const { return m_inner.league_size(); }
  int team_size() const { return m_inner.team_size(); }
  int chunk_size() const { return m_inner.chunk_size(); }
  std::size_t scratch_size(int level, int team = -1) const {
    return m_inner.scratch_size(level, team);
  }
  static int vector_length_max() { return Inner::vector_length_max(); }
  static int scratch_size_max(int level) { return Inner::scratch_size_max(level); }
  template <class... Args>
  int team_size_max(const Args&... args) const {
    return m_inner.team_size_max(args...);
  }
  template <class... Args>
  int team_size_recommended(const Args&... args) const {
    return m_inner.team_size_recommended(args...);
  }

  TeamPolicyInternal& set_chunk_size(int size) {
    m_inner.set_chunk_size(size);
    return *this;
  }
  template <class... Sizes>
  TeamPolicyInternal& set_scratch_size(int level, const Sizes&... sizes) {
    m_inner.set_scratch_size(level, sizes...);
    return *this;
  }

  int impl_vector_length() const { return m_inner.impl_vector_length(); }
  bool impl_auto_team_size() const { return m_inner.impl_auto_team_size(); }
  bool impl_auto_vector_length() const { return m_inner.impl_auto_vector_length(); }
  void impl_set_team_size(std::size_t size) { m_inner.impl_set_team_size(size); }
  void impl_set_vector_length(std::size_t length) { m_inner.impl_set_vector_length(length); }

 private:
  execution_space m_space;
  Inner m_inner;
};

}  // namespace Kokkos::Impl
