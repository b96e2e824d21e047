// SPDX-License-Identifier: Apache-2.0
#include "replay/watch.hpp"

#include <algorithm>

namespace tether::detail {
namespace {

std::atomic<std::uint64_t> g_last_watch{0};

}  // namespace

Watch::Watch(InstanceState& origin, bool checks)
    : m_id(++g_last_watch), m_checks(checks), m_runtime(origin.runtime()) {
  add_member(origin);
  if (!checks) return;
  tools::watch_fences();
  m_views.ignore_replaced_views();
}

std::optional<std::size_t> Watch::member_on(const void* stream) const noexcept {
  const auto found = std::ranges::find(m_members, stream, &InstanceState::native);
  if (found == m_members.end()) return std::nullopt;
  return found - m_members.begin();
}

void Watch::add_member(InstanceState& instance) {
  m_members.emplace_back(instance);
  m_arena.add_member();
}

bool Watch::includes(const InstanceState& instance) const noexcept {
  return &instance.runtime() == &m_runtime && member_on(instance.native());
}

bool Watch::has_recorded(const EventState& event) const noexcept {
  return event.origin.call == m_id;
}

void Watch::note(Obstacle obstacle, std::string_view subject) {
  if (m_checks) m_obstacles.add(obstacle, subject, m_kernel);
}

void Watch::refuse(Obstacle obstacle, std::string_view subject) {
  note(obstacle, subject);
  if (records()) m_obstacles.refuse();
}

void Watch::outside(const std::function<void()>& call) {
  pause();
  try {
    call();
  } catch (...) {
    resume();
    throw;
  }
  resume();
}

void Watch::share(Block& block, InstanceState& instance) {
  m_arena.share(block, member_on(instance.native()));
}

void Watch::keep(std::span<const std::byte> object) {
  for (const void* address : addresses_in(object)) m_kept_addresses.insert(address);
}

void Watch::set_up_resource(InstanceState& instance, const SetUp& set_up) {
  outside([&] {
    resolve_addresses();
    const auto check = [&] {
      if (const std::optional<std::string> label = std::exchange(m_view_read_by_set_up, {}))
        refuse(Obstacle::resource_reads_view, *label);
    };
    Observer* const outer = std::exchange(t_setting_up, this);
    try {
      set_up(check);
    } catch (...) {
      t_setting_up = outer;
      throw;
    }
    t_setting_up = outer;
    follow_set_up(instance);
  });
}

void Watch::fence(Obstacle kind, std::string_view label, bool may_throw) {
  if (in_view_kernel()) return;  // that kernel is the obstacle, if there is one
  const bool blames_kernel =
      kind == Obstacle::view_without_space || kind == Obstacle::result_on_host;
  const std::string_view subject = blames_kernel ? m_kernel : label;
  may_throw ? refuse(kind, subject) : note(kind, subject);
}

bool Watch::in_view_kernel() const noexcept {
  return m_in_kernel && m_kernel.starts_with("Kokkos::View::");
}

void Watch::begin_kernel(std::string_view label, bool on_caller) {
  if (!m_checks) return;
  m_kernel = label;
  m_in_kernel = true;
  if (!on_caller) return;
  m_views.note_work();
  if (origin().stream().synchronous()) return;
  if (in_view_kernel()) return note(Obstacle::view_without_space, label);
  m_in_kernel = false;  // the refusal skips end_kernel()
  refuse(Obstacle::host_kernel, label);
}

bool Watch::takes_work_on(void* stream, QueueKind kind) {
  const bool on_host = m_runtime.devices.driver.traits().host_memory;
  if (on_host != (kind == QueueKind::host)) return false;
  return member_on(stream) || (stream == nullptr && origin().stream().synchronous());
}

bool Watch::may_queue(void* stream, QueueKind kind) {
  if (!m_checks) return true;
  CaptureLock::note_progress();
  if (broken()) return false;
  if (takes_work_on(stream, kind)) {
    m_views.note_work();
    if (const auto member = member_on(stream)) m_arena.note_work(*member);
    return true;
  }
  if (in_view_kernel()) {
    note(Obstacle::view_without_space, m_kernel);
    return true;  // it touches only the new View
  }
  note(Obstacle::outside_space, m_in_kernel ? m_kernel : "copy or fill");
  return !records();
}

/// On the host, any View's memory stands for a GPU's, because nothing tells the two kinds apart.
bool Watch::can_keep(const void* address) {
  if (address == nullptr) return true;
  Driver& driver = m_runtime.devices.driver;
  if (!driver.traits().host_memory)
    return driver.graphs() == nullptr || driver.graphs()->knows_memory(address);
  const auto has_it = [&](const Ref<PoolState>& pool) { return pool->arena().contains(address); };
  return std::ranges::any_of(m_runtime.memory.pools(), has_it) ||
         HeldView::of_stock_view_at(address) != nullptr;
}

bool Watch::may_copy(const void* to, const void* from) {
  if (!m_checks) return true;
  if (t_setting_up == this) {  // the copies that make a resource really run
    if (m_views.used_by_work(m_runtime.memory, m_arena, from))
      m_view_read_by_set_up = label_of_view_at(m_runtime.memory, from);
    return true;
  }
  m_views.add_address(to);
  m_views.add_address(from);
  if (can_keep(to) && can_keep(from)) return true;
  if (m_in_kernel) {
    note(Obstacle::result_on_host, m_kernel);
  } else {
    const std::string label = label_of_view_at(m_runtime.memory, to);
    note(Obstacle::pageable_copy, label.empty() ? label_of_view_at(m_runtime.memory, from) : label);
  }
  return !records();
}

void Watch::uses(std::span<const std::byte> bytes) {
  if (m_checks) m_views.add_addresses_in(bytes);
}

void Watch::view_copied(void* record, BlockBase* block) {
  if (!m_checks) return;
  if (current() != this) {  // a resource is being set up
    const bool is_temporary = block != nullptr && m_arena.owns(*block);
    if (is_temporary || m_views.used_by_work(record))
      m_view_read_by_set_up = record != nullptr ? HeldView::of(record)->label() : "workspace";
  } else if (record == nullptr) {
    hold(*block);
  } else if (block == nullptr || !m_arena.owns(*block)) {
    m_views.add_copied(record);
  }
}

void Watch::stock_view_made(void* record) {
  if (!m_checks) return;
  // Neither Kokkos's copy of the View's header nor the View's end is an obstacle of its own.
  const std::shared_ptr<HeldView> view = HeldView::of(record);
  m_obstacles.remove_latest(Obstacle::pageable_copy, "");
  m_views.ignore(view);
  if (records()) m_refused_views.push_back(view);
  refuse(Obstacle::stock_view, view->label());
}

void Watch::release_refused_views() noexcept {
  // A View has released its reference as the refusal passed. kokkos_malloc has not, and never gave
  // the program a pointer to free.
  for (const std::shared_ptr<HeldView>& view : std::exchange(m_refused_views, {})) {
    if (!view->replaced()) const HeldView abandoned(view->record());
  }
}

void Watch::view_ending(void* record, BlockBase* block) {
  if (!m_checks || current() != this || record == nullptr) return;
  if (block == nullptr || !m_arena.owns(*block)) m_views.add_ending(record);
}

void Watch::resolve_addresses() {
  for (const Ref<Block>& block : m_views.resolve(m_runtime.memory, m_arena)) hold(*block);
}

void Watch::check_views() {
  resolve_addresses();
  for (const std::shared_ptr<HeldView>& view : m_views.used()) {
    if (view->replaced()) note(Obstacle::replaced_view, view->label());
  }
  for (const Ref<Block>& block : m_arena.blocks()) {
    block->views.for_each([&](ViewInfo& view) {
      void* const record = view.record();
      if (record != nullptr && HeldView::copies_of(record) > m_kept_addresses.count(record))
        note(Obstacle::kept_view, view.label());
    });
  }
}

}  // namespace tether::detail
