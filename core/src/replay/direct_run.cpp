// SPDX-License-Identifier: Apache-2.0
#include "replay/direct_run.hpp"

#include <algorithm>

namespace tether::detail {

void DirectRun::run(GraphFunction& function) {
  if (origin().native() == nullptr && !origin().stream().synchronous()) note(Obstacle::null_stream);
  {
    const Scope scope(this);
    function.run(origin());
  }
  if (!origin().usable()) return;  // the function has called finalize
  if (m_checks) check_views();
  for (const Ref<InstanceState>& fork : std::span(m_members).subspan(1))
    origin().wait_for(*fork->record(EventKind::plain, {}));
}

void DirectRun::print_obstacles(std::ostream& out, const Where& where) const {
  const std::size_t count = m_obstacles.size();
  const std::string amount = count == 0   ? "no obstacles.\n"
                             : count == 1 ? "1 obstacle:\n"
                                          : std::to_string(count) + " obstacles:\n";
  // One write keeps the lines of several ranks or threads apart.
  out << "tether: the graph" + made_at(where) + ", has " + amount + m_obstacles.list();
}

Ref<Block> DirectRun::allocate(PoolState& pool, Request request, const char* call) {
  m_arena.return_released();
  Ref<Block> block;
  outside([&] { block = pool.allocate(request, call); });
  if (m_checks) m_arena.add(block, std::nullopt);
  return block;
}

void DirectRun::add_event(InstanceState& instance, EventState& event, bool result) {
  if (!includes(instance)) return;
  event.origin.call = m_id;
  event.is_result = result;
}

void DirectRun::wait_for(InstanceState& instance, EventState& event) {
  if (has_recorded(event) && !includes(instance)) add_member(instance);
  if (!has_recorded(event) && includes(instance)) note(Obstacle::outside_event);
  instance.wait_directly_for(event);
}

void DirectRun::add_together(std::span<const Ref<InstanceBase>> instances) {
  const auto included = [&](const Ref<InstanceBase>& each) {
    return includes(static_cast<InstanceState&>(*each));
  };
  if (std::ranges::none_of(instances, included)) return;
  for (const Ref<InstanceBase>& each : instances) {
    if (!included(each)) add_member(static_cast<InstanceState&>(*each));
  }
}

void DirectRun::then_host(InstanceState& instance, std::unique_ptr<HostStep> step) {
  if (!includes(instance)) note(Obstacle::outside_space, "then_host");
  outside([&] { instance.then_host(std::move(step)); });
}

}  // namespace tether::detail
