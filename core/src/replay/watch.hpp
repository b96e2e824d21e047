// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "instance/event_state.hpp"
#include "instance/instance_state.hpp"
#include "replay/graph_arena.hpp"
#include "replay/observer.hpp"
#include "replay/obstacles.hpp"
#include "replay/used_views.hpp"

namespace tether::detail {

/// Checks one call of a graph's function against the rules of replay. Capture and DirectRun share
/// it, so that TETHER_REPLAY=explain lists exactly what a capture would refuse.
class Watch : public Observer {
 public:
  bool includes(const InstanceState& instance) const noexcept final;
  bool includes_stream(const void* stream) const noexcept final {
    return member_on(stream).has_value();
  }
  void note(Obstacle obstacle, std::string_view subject = {}) final;
  void refuse(Obstacle obstacle, std::string_view subject = {}) final;
  void outside(const std::function<void()>& call) final;
  bool has_recorded(const EventState& event) const noexcept final;
  void share(Block& block, InstanceState& instance) final;
  void keep(std::span<const std::byte> object) final;
  void set_up_resource(InstanceState& instance, const SetUp& set_up) final;

  void fence(Obstacle kind, std::string_view label, bool may_throw) final;
  void begin_kernel(std::string_view label, bool on_caller) final;
  void end_kernel() noexcept final { m_in_kernel = false; }
  bool may_queue(void* stream, QueueKind kind) final;
  bool may_copy(const void* to, const void* from) final;
  void uses(std::span<const std::byte> bytes) final;
  void view_copied(void* record, BlockBase* block) final;
  void stock_view_made(void* record) final;
  void view_ending(void* record, BlockBase* block) final;

 protected:
  /// Without `checks`, it only follows which instances take part.
  Watch(InstanceState& origin, bool checks);
  ~Watch() = default;

  InstanceState& origin() const noexcept { return *m_members.front(); }
  std::optional<std::size_t> member_on(const void* stream) const noexcept;
  void add_member(InstanceState& instance);
  /// Whether work on `stream` belongs to the graph.
  virtual bool takes_work_on(void* stream, QueueKind kind);
  /// Whether the rest of the function's work can no longer be recorded.
  virtual bool broken() const noexcept { return false; }
  /// A resource has just been set up on `instance`.
  virtual void follow_set_up(InstanceState& /*instance*/) {}
  /// Applies the rules for Views, once the function has returned.
  void check_views();
  /// Call it once the function has returned or thrown.
  void release_refused_views() noexcept;

  const std::uint64_t m_id;
  const bool m_checks;
  Runtime& m_runtime;
  /// The capturing instance, and then those that have joined.
  std::vector<Ref<InstanceState>> m_members;
  Obstacles m_obstacles;
  GraphArena m_arena;
  UsedViews m_views;
  bool m_in_kernel = false;

 private:
  void resolve_addresses();
  bool can_keep(const void* address);
  /// Kokkos is initialising or destroying a View's elements, and would leak if that failed.
  bool in_view_kernel() const noexcept;

  std::string m_kernel;  // the label of the latest
  std::vector<std::shared_ptr<HeldView>> m_refused_views;
  std::optional<std::string> m_view_read_by_set_up;
  /// From the objects given to keep_alive. Each View among them has its record's address here.
  std::unordered_multiset<const void*> m_kept_addresses;
};

}  // namespace tether::detail
