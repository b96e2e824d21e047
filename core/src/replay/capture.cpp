// SPDX-License-Identifier: Apache-2.0
#include "replay/capture.hpp"

#include <algorithm>

namespace tether::detail {
namespace {

Placement placement_of(const InstanceState& instance) noexcept {
  return {instance.device(), instance.native()};
}

std::string message_of(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const std::exception& thrown) {
  return thrown.what();
} catch (...) {
  return "an unknown exception";
}

/// The label in Kokkos's complaint that it could not allocate. The driver refuses that in a
/// capture.
std::optional<std::string> view_that_failed(const std::string& message) {
  const std::string_view before = "(label=\"";
  const std::size_t start = message.find(before);
  if (start == std::string::npos || !message.ends_with("\").")) return std::nullopt;
  const std::size_t label = start + before.size();
  return message.substr(label, message.rfind('"') - label);
}

GraphDriver& graphs_of(Driver& driver) {
  if (driver.graphs() != nullptr) return *driver.graphs();
  fail("tether::Instance::capture", "the " + std::string(driver.traits().name) +
                                        " back end cannot record graphs. Set TETHER_REPLAY=off");
}

}  // namespace

Capture::Capture(InstanceState& origin, RecordedWork& work, Executables& executables)
    : Watch(origin, /*checks=*/true),
      m_work(work),
      m_executables(executables),
      m_devices(m_runtime.devices),
      m_graphs(graphs_of(m_devices.driver)) {}

std::vector<Ref<Block>> Capture::record(GraphFunction& function) {
  if (origin().native() == nullptr) refuse(Obstacle::null_stream);
  std::exception_ptr thrown;
  {
    const Scope scope(nullptr);
    begin_part();
    t_current = this;
    try {
      function.run(origin());
    } catch (...) {
      thrown = std::current_exception();
    }
    pause();
  }

  release_refused_views();
  for (const std::span<const std::byte> functor : m_pinned_functors) uses(functor);
  if (!thrown) check_views();
  // Also on failure: work that ran during a pause may use these.
  m_work.views = m_views.used();
  for (const Ref<InstanceState>& member : m_members) hold(*member);

  if (m_lock.has_denied_access()) note(Obstacle::other_thread);
  // After any other obstacle, the driver's complaint is only a consequence.
  if (m_obstacles.empty() && !m_driver_error.empty()) {
    const std::string message = thrown ? message_of(thrown) : m_driver_error;
    const std::optional<std::string> view = view_that_failed(message);
    note(view ? Obstacle::stock_view : Obstacle::driver_refusal, view.value_or(message));
  }
  if (!m_obstacles.empty()) m_obstacles.refuse();
  if (thrown) std::rethrow_exception(thrown);
  return m_arena.blocks();
}

template <class Step>
void Capture::attempt(const Step& step) noexcept {
  try {
    step();
  } catch (...) {
    if (m_driver_error.empty()) m_driver_error = message_of(std::current_exception());
  }
}

void Capture::pause() noexcept {
  pause_in_launch();
  let_threads_in();
}

void Capture::pause_in_launch() noexcept {
  t_current = nullptr;
  if (m_capturing) end_part();
}

void Capture::resume() noexcept {
  attempt([&] { begin_part(); });
  t_current = this;
}

void Capture::keep_threads_out() noexcept {
  if (m_lock.locked()) return;
  m_lock.lock();
  m_devices.gate.close();
}

void Capture::let_threads_in() noexcept {
  if (!m_lock.locked()) return;
  m_devices.gate.reopen();
  m_lock.unlock();
}

void Capture::begin_part() {
  keep_threads_out();
  try {
    const DeviceScope scope(m_devices.driver, origin().device());
    for (const Ref<InstanceState>& member : m_members) enter(*member);
    m_graphs.begin_capture(origin().native());
  } catch (...) {
    for (const auto& space : std::exchange(m_entered, {})) attempt([&] { space->leave_capture(); });
    let_threads_in();
    throw;
  }
  m_capturing = true;
  for (const Ref<InstanceState>& fork : std::span(m_members).subspan(1))
    attempt([&] { follow(placement_of(*fork), placement_of(origin())); });
}

void Capture::end_part() {
  for (const Ref<InstanceState>& fork : std::span(m_members).subspan(1))
    attempt([&] { follow(placement_of(origin()), placement_of(*fork)); });
  std::optional<DeviceScope> scope;
  attempt([&] { scope.emplace(m_devices.driver, origin().device()); });
  attempt([&] {
    m_part.executable = m_graphs.end_capture(origin().native(), *this);
    if (m_part.executable != nullptr) m_executables.add(m_part.executable);
  });
  bool saw_all = std::exchange(m_found_kernels, 0) <= std::exchange(m_seen_kernels, 0);
  for (const auto& space : std::exchange(m_entered, {}))
    attempt([&] { saw_all = space->leave_capture() && saw_all; });
  if (!saw_all) note(Obstacle::unlinked_library);
  m_capturing = false;

  if (m_part.executable != nullptr || !m_part.results.empty())
    m_work.parts.push_back(std::move(m_part));
  m_part = {};
  ++m_part_number;
  m_constant_memory_user.reset();
  m_arena.note_barrier();
}

/// Kokkos launches each GPU kernel through a function of this name.
void Capture::has_kernel(std::string_view name) {
  if (name.starts_with("_ZN6Kokkos4Impl") &&
      name.find("_parallel_launch_") != std::string_view::npos)
    ++m_found_kernels;
}

void Capture::enter(InstanceState& instance) {
  if (!m_lock.claim(instance.native())) refuse(Obstacle::other_thread);
  if (const std::shared_ptr<SpaceObject> space = instance.space_object()) {
    space->enter_capture();
    m_entered.push_back(space);
  }
}

void Capture::admit(InstanceState& instance) {
  if (instance.native() == nullptr) refuse(Obstacle::null_stream);
  if (broken()) refuse(Obstacle::driver_refusal, m_driver_error);
  enter(instance);
  add_member(instance);
}

/// A library may fork streams of its own from a captured one.
bool Capture::takes_work_on(void* stream, QueueKind kind) {
  if (Watch::takes_work_on(stream, kind)) return true;
  if (kind == QueueKind::host || m_devices.driver.traits().host_memory || stream == nullptr)
    return false;
  if (CaptureLock::is_claimed_by_another_thread(stream)) return false;
  bool capturing = false;
  attempt([&] { capturing = m_devices.driver.capturing(stream); });
  return capturing;
}

bool Capture::must_wait_through_origin(const void* later, const void* earlier) const noexcept {
  return !m_graphs.traits().forks_wait_for_forks && later != origin().native() &&
         earlier != origin().native();
}

void Capture::follow(const Placement& later, const Placement& earlier) {
  if (must_wait_through_origin(later.stream, earlier.stream)) {
    follow(placement_of(origin()), earlier);
    return follow(later, placement_of(origin()));
  }
  void* const event = m_devices.events.record(earlier.device, earlier.stream);
  try {
    m_devices.wait_on_stream(later.stream, later.device, event);
  } catch (...) {
    m_devices.events.give(event, earlier.device, /*reusable=*/false);
    throw;
  }
  m_devices.events.give(event, earlier.device, /*reusable=*/false);
}

void Capture::follow_set_up(InstanceState& instance) {
  if (&instance.runtime() != &m_runtime || instance.native() == origin().native()) return;
  origin().wait_for(*instance.record(EventKind::plain, {}));
}

void Capture::add_event(InstanceState& instance, EventState& event, bool result) {
  if (!event.captured() || &instance.runtime() != &m_runtime) return;
  if (!includes(instance)) admit(instance);  // the driver's own calls have forked its stream
  const std::size_t member = member_on(instance.native()).value_or(0);
  event.origin = {m_id, m_events.size()};
  event.is_result = result;
  m_events.push_back({member, m_part_number, m_arena.note_event(member)});
  if (result) m_part.results.emplace_back(event);
}

void Capture::wait_for(InstanceState& instance, EventState& event) {
  const bool included = includes(instance);
  if (!has_recorded(event)) {
    if (included) refuse(Obstacle::outside_event);
    return instance.wait_directly_for(event);
  }
  if (!included) admit(instance);
  const RecordedEvent& recorded = m_events[event.origin.number];
  const std::size_t member = member_on(instance.native()).value_or(0);
  m_arena.note_wait(member, recorded.member, recorded.comes_after);
  if (member == recorded.member) return;

  if (recorded.part != m_part_number) {  // all of this part follows the event already
    if (!included) follow(placement_of(instance), placement_of(origin()));
  } else if (must_wait_through_origin(instance.native(), event.source())) {
    event.order(origin().stream());
    follow(placement_of(instance), placement_of(origin()));
  } else {
    event.order(instance.stream());
  }
}

void Capture::add_together(std::span<const Ref<InstanceBase>> instances) {
  const auto included = [&](const Ref<InstanceBase>& each) {
    return includes(static_cast<InstanceState&>(*each));
  };
  const auto inside = std::ranges::find_if(instances, included);
  if (inside == instances.end()) return;
  for (const Ref<InstanceBase>& each : instances) {
    if (included(each)) continue;
    each->wait_for(*(*inside)->record(EventKind::plain, {}));
    order_launches_with(static_cast<InstanceState&>(*each));
  }
}

void Capture::order_launches_with(InstanceState& instance) {
  const auto is_it = [&](const Ref<InstanceState>& each) { return each.get() == &instance; };
  if (instance.native() != origin().native() && std::ranges::none_of(m_work.joined, is_it))
    m_work.joined.emplace_back(instance);
}

void Capture::then_host(InstanceState& instance, std::unique_ptr<HostStep> step) {
  if (!includes(instance)) refuse(Obstacle::outside_space, "then_host");
  order_launches_with(instance);  // the step may queue work on it
  uses(step->bytes());
  m_views.note_work();
  outside([&] { m_work.parts.emplace_back().host_step = std::move(step); });
}

}  // namespace tether::detail
