// SPDX-License-Identifier: Apache-2.0
#pragma once

// Shape stores a host-space policy as plain numbers, so that a queued kernel does not keep its
// instance alive. Shape::on rebuilds the policy on the Kokkos instance that runs the queue's
// kernels.

#include <algorithm>
#include <array>
#include <concepts>
#include <tether/error.hpp>
#include <tether/host/launch.hpp>
#include <utility>

namespace tether::detail::kokkos {

template <template <class...> class Policy, class Traits, class... More>
using OnKernelSpace =
    Policy<KernelSpace, typename Traits::schedule_type,
           Kokkos::IndexType<typename Traits::index_type>, typename Traits::work_tag, More...>;

template <class Policy>
struct Shape {
  static_assert(sizeof(Policy) == 0,
                "Tether's host space takes range, multidimensional, team and work-graph policies, "
                "and no other");
};

template <class... Properties>
struct Shape<Kokkos::RangePolicy<Properties...>> {
  using Policy = Kokkos::RangePolicy<Properties...>;
  using Inner = OnKernelSpace<Kokkos::RangePolicy, Policy>;

  template <class Functor>
  Shape(const Policy& policy, const Functor& /*functor*/)
      : begin(policy.begin()), end(policy.end()), chunk(static_cast<int>(policy.chunk_size())) {}

  Inner on(const KernelSpace& space) const {
    Inner inner(space, begin, end);
    if (has_host_threads && chunk > 0) inner = inner.set_chunk_size(chunk);
    return inner;
  }

  typename Policy::index_type begin, end;
  int chunk;
};

template <class... Properties>
struct Shape<Kokkos::MDRangePolicy<Properties...>> {
  using Policy = Kokkos::MDRangePolicy<Properties...>;
  using Inner = OnKernelSpace<Kokkos::MDRangePolicy, Policy, typename Policy::iteration_pattern>;

  template <class Functor>
  Shape(const Policy& policy, const Functor& /*functor*/)
      : lower(policy.m_lower), upper(policy.m_upper), tile(policy.m_tile) {}

  Inner on(const KernelSpace& space) const { return Inner(space, lower, upper, tile); }

  typename Policy::point_type lower, upper;
  typename Policy::tile_type tile;
};

struct TeamShape {
  int league = 0;
  int team = 1;
  int chunk = 0;
  std::array<std::size_t, 2> per_team{};
  std::array<std::size_t, 2> per_thread{};
};

template <class... Properties>
struct Shape<Kokkos::TeamPolicy<Properties...>> : TeamShape {
  using Policy = Kokkos::TeamPolicy<Properties...>;
  using Inner = OnKernelSpace<Kokkos::TeamPolicy, Policy>;

  template <class Functor>
  Shape(const Policy& policy, const Functor& functor) : TeamShape(policy.impl_shape()) {
    per_team[0] += Kokkos::Impl::FunctorTeamShmemSize<Functor>::value(functor, team);
  }

  Inner on(const KernelSpace& space) const {
    Inner inner(space, league, team);
    if (chunk > 0) inner = inner.set_chunk_size(chunk);
    for (int level = 0; level < 2; ++level) {
      inner = inner.set_scratch_size(level, Kokkos::PerTeam(per_team[level]),
                                     Kokkos::PerThread(per_thread[level]));
    }
    return inner;
  }
};

}  // namespace tether::detail::kokkos

namespace Kokkos::Impl {

template <class... Properties>
class TeamPolicyInternal<tether::HostExecutionSpace, Properties...>
    : public PolicyTraits<Properties...> {
  using Inner = TeamPolicy<tether::detail::kokkos::KernelSpace>;

 public:
  using execution_policy = TeamPolicyInternal;
  using traits = PolicyTraits<Properties...>;
  using execution_space = tether::HostExecutionSpace;
  using member_type = tether::detail::kokkos::TeamMember;

  /// The team size and the vector length are each a number or Kokkos::AUTO.
  template <class Team, class Vector = int>
  TeamPolicyInternal(execution_space space, int league, [[maybe_unused]] const Team& team,
                     const Vector& /*vector*/ = 1)
      : m_space(std::move(space)),
        m_auto_team(std::same_as<Team, AUTO_t>),
        m_auto_vector(std::same_as<Vector, AUTO_t>) {
    m_shape.league = league;
    if constexpr (!std::same_as<Team, AUTO_t>) impl_set_team_size(team);
  }
  template <class Team, class Vector = int>
  TeamPolicyInternal(int league, const Team& team, const Vector& vector = 1)
      : TeamPolicyInternal(execution_space(), league, team, vector) {}
  template <class... Others>
  TeamPolicyInternal(const TeamPolicyInternal<execution_space, Others...>& other)
      : m_space(other.space()),
        m_shape(other.impl_shape()),
        m_auto_team(other.impl_auto_team_size()),
        m_auto_vector(other.impl_auto_vector_length()) {}
#if KOKKOS_VERSION >= 50000
  TeamPolicyInternal(PolicyUpdate /*tag*/, const TeamPolicyInternal& other, execution_space space)
      : TeamPolicyInternal(other) {
    m_space = std::move(space);
  }
#endif

  const execution_space& space() const { return m_space; }
  const tether::detail::kokkos::TeamShape& impl_shape() const { return m_shape; }

  int league_size() const { return m_shape.league; }
  int team_size() const { return m_shape.team; }
  int chunk_size() const { return std::max(m_shape.chunk, 1); }
  std::size_t team_scratch_size(int level) const { return m_shape.per_team.at(level); }
  std::size_t thread_scratch_size(int level) const { return m_shape.per_thread.at(level); }
  std::size_t scratch_size(int level, int team = -1) const {
    return team_scratch_size(level) +
           ((team < 0 ? team_size() : team) * thread_scratch_size(level));
  }
  static int vector_length_max() { return Inner::vector_length_max(); }
  static int scratch_size_max(int level) { return Inner::scratch_size_max(level); }
  template <class... Args>
  int team_size_max(const Args&... /*args*/) const {
    return std::min<int>(tether::detail::thread_count(m_space.impl_queue()),
                         HostThreadTeamData::max_team_members);
  }
  template <class... Args>
  int team_size_recommended(const Args&... /*args*/) const {
    return 1;
  }

  TeamPolicyInternal& set_chunk_size(int size) {
    m_shape.chunk = size;
    return *this;
  }
  template <class... Sizes>
  TeamPolicyInternal& set_scratch_size(int level, const Sizes&... sizes) {
    (((std::same_as<Sizes, PerTeamValue> ? m_shape.per_team : m_shape.per_thread).at(level) =
          sizes.value),
     ...);
    return *this;
  }

  int impl_vector_length() const { return 1; }
  bool impl_auto_team_size() const { return m_auto_team; }
  bool impl_auto_vector_length() const { return m_auto_vector; }
  void impl_set_vector_length(std::size_t /*length*/) {}
  /// Aborts on a team that is too large, as Kokkos's own spaces do.
  void impl_set_team_size(int size) {
    if (size > team_size_max()) Kokkos::abort("Kokkos::abort: Requested Team Size is too large!");
    m_shape.team = size;
  }

 private:
  execution_space m_space;
  tether::detail::kokkos::TeamShape m_shape;
  bool m_auto_team;
  bool m_auto_vector;
};

#if KOKKOS_VERSION >= 40000
template <class Rank, TeamMDRangeThreadAndVector Nesting>
struct ThreadAndVectorNestLevel<Rank, tether::HostExecutionSpace, Nesting>
    : HostBasedNestLevel<Rank, Nesting> {};
#endif

}  // namespace Kokkos::Impl
