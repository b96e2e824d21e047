// SPDX-License-Identifier: Apache-2.0
// What the simulated user does with pools, memory and the objects that Tether holds.

#include <algorithm>

#include "../support/backends.hpp"
#include "user.hpp"

namespace tether::sim {
namespace {

using test::MiB;

/// Few sizes, so that blocks are reused, and some large, so that limits are reached.
std::size_t size_for(unsigned choice) {
  constexpr auto sizes =
      std::to_array<std::size_t>({1, 256, 256, 4000, MiB, MiB, 5 * MiB, 30 * MiB});
  return sizes[choice % sizes.size()];
}

}  // namespace

std::pair<Pool<Sim>, bool> User::pick_pool(int device) {
  const auto* pool = pick(m_pools, m_step.b / 3U);
  return pool != nullptr && pool->first.device() == device ? *pool : std::pair<Pool<Sim>, bool>{};
}

void User::create_pool() {
  PoolOptions options{.device = device(), .pinned = m_step.a % 5 == 4};
  if (m_step.b % 2 == 0) options.max_bytes = 8 * MiB;
  if (m_step.b % 3 == 0) options.max_cached_bytes = 2 * MiB;
  options.keep_slabs = m_step.b % 7 == 0;
  if (m_step.b % 4 < 2) options.max_pending_bytes = MiB;
  const auto allocate = [&machine = m_machine](std::size_t bytes) {
    stats();
    const std::lock_guard lock(machine.mutex);
    return machine.allocate(Machine::caller.device, bytes, nullptr);
  };
  const auto free = [&machine = m_machine](void* data, std::size_t) {
    stats();
    const std::lock_guard lock(machine.mutex);
    machine.free(data, Machine::caller.device);
  };
  const auto add = [&](const Pool<Sim>& pool) { m_pools.emplace_back(pool, options.pinned); };
  switch (m_step.a % 5) {
    case 0: return add(Pool<Sim>(NativePool<Sim>::create(device()), options));
    case 1: return add(Pool<Sim>(NativePoolRef<Sim>::device_default(device()), options));
    case 2: return add(Pool<Sim>(allocate, free, options));
    default: return add(Pool<Sim>::create(options));
  }
}

void User::release_pool() {
  const auto* pool = pick(m_pools, m_step.a);
  if (pool != nullptr && !guarded()) pool->first.release_unused();
}

void User::add_memory(Memory memory, const Stream* protected_by) {
  const std::lock_guard lock(m_machine.mutex);
  m_machine.check_reuse(memory.range, protected_by);
  for (const Memory& other : m_memory) {
    if (other.range.overlaps(memory.range)) m_machine.violate("two live blocks overlap");
  }
  memory.uses = std::make_shared<Uses>();
  m_memory.push_back(std::move(memory));
}

void User::take_workspace() {
  const Seat* seat = pick_seat(m_step.a);
  if (seat == nullptr) return;
  const auto workspace = seat->instance.workspace(size_for(m_step.c));
  const bool in_stream_order = !seat->pinned;
  add_memory({workspace,
              {},
              Range::of(workspace.data(), workspace.size_bytes()),
              seat->instance.id(),
              workspace.device(),
              {}},
             in_stream_order ? seat->stream.get() : nullptr);
}

void User::make_view() {
  const Seat* seat = pick_seat(m_step.a);
  if (seat == nullptr) return;
  const auto pool = seat->instance.pool();
  const std::size_t bytes = size_for(m_step.c);
  const bool ordered = m_step.c / 8 % 2 == 0 && !seat->pinned;
  auto block = detail::runtime_of<Sim>("view").allocate_view(
      {.bytes = bytes,
       .label = "view",
       .pool = &detail::Access::use(pool, "view"),
       .placement = {seat->instance.device(), seat->instance.native()},
       .ordered = ordered,
       .instance = &detail::Access::use(seat->instance, "view")});
  add_memory({{},
              block,
              Range::of(block->data(), bytes),
              seat->instance.id(),
              block->device(),
              {},
              ordered},
             ordered ? seat->stream.get() : nullptr);
}

void User::note_use(Uses& uses, const Seat& seat, std::vector<Range> memory) {
  const std::lock_guard lock(m_machine.mutex);
  const Point point = m_machine.submit(seat.stream, {{}, std::move(memory), nullptr});
  if (seat.stream->capture) {
    uses.graphs.push_back(seat.stream->capture);
  } else {
    uses.points.push_back(point);
  }
}

void User::work_on(Memory& memory, Seat& seat) {
  const bool capturing = seat.stream->capture != nullptr;
  const bool elsewhere = memory.workspace.valid() && memory.home != seat.instance.id();
  if (memory.ordered && memory.home != seat.instance.id()) return;  // that takes a hand-off
  const bool other_device = memory.device != seat.instance.device();
  if (memory.workspace.valid() && (elsewhere || capturing) && !other_device) {
    memory.workspace.used_on(seat.instance);
  } else if (elsewhere || capturing) {
    const std::pair handles(memory.workspace, memory.view);
    if (capturing) seat.instance.keep_alive(handles);
    note_use(*memory.uses, seat, {memory.range});
    if (!capturing) seat.instance.keep_alive(handles);
    return;
  }
  note_use(*memory.uses, seat, {memory.range});
}

void User::launch() {
  Memory* memory = pick(m_memory, m_step.b / 3U);
  Seat* seat = pick_seat(m_step.a);
  if (memory != nullptr && seat != nullptr) work_on(*memory, *seat);
}

void User::temporary() {
  Seat* seat = pick_seat(m_step.a);
  if (seat == nullptr) return;
  m_step.b % 2 == 0 ? take_workspace() : make_view();
  work_on(m_memory.back(), *seat);
  Machine::caller.dropping = true;
  m_memory.pop_back();
}

/// Another instance uses a stream-ordered block, after one of the legal ways to synchronize.
void User::hand_off() {
  const Seat* from = pick_seat(m_step.a);
  if (from == nullptr || m_capturing) return;
  m_step.b % 2 == 0 ? take_workspace() : make_view();
  note_use(*m_memory.back().uses, *from, {m_memory.back().range});
  const int way = m_step.b / 2 % 3;
  const Event<Sim> event = way == 0 ? Event<Sim>{} : from->instance.record();
  if (way == 0) from->instance.fence();
  if (way == 1) event.wait();
  if (const Seat* to = pick_seat(m_step.a + 1); to != nullptr) {
    if (way == 2) to->instance.wait_for(event);
    note_use(*m_memory.back().uses, *to, {m_memory.back().range});
  }
  Machine::caller.dropping = true;
  m_memory.pop_back();
}

void User::attach() {
  const Memory* memory = pick(m_memory, m_step.a);
  if (memory == nullptr || !memory->workspace.valid()) return;
  memory->workspace.attach(std::make_shared<Token>(*this, memory->uses));
}

void User::keep_alive() {
  const Seat* seat = pick_seat(m_step.a);
  if (seat == nullptr) return;
  const auto uses = std::make_shared<Uses>();
  const bool capturing = seat->stream->capture != nullptr;
  if (!capturing) note_use(*uses, *seat, {});
  Machine::caller.may_wait = false;
  seat->instance.keep_alive(std::pair(std::make_shared<Token>(*this, uses),
                                      m_step.c % 2 == 0 ? seat->instance : Instance<Sim>{}));
  if (capturing) note_use(*uses, *seat, {});
}

void User::use_cached() {
  const Seat* seat = pick_seat(m_step.a);
  if (seat == nullptr) return;
  struct Plan {
    Workspace<Sim> area;
    Token token;
  };
  const auto plan = seat->instance.cached<std::shared_ptr<void>>(m_step.c % 2, [&] {
    auto area = seat->instance.workspace(256);
    // NOLINTNEXTLINE(modernize-make-shared): a Token cannot move
    return std::shared_ptr<Plan>(new Plan{area, Token(*this, std::make_shared<Uses>())});
  });
  const Plan& found = *static_cast<Plan*>(plan->get());
  for (const Point& use : found.token.uses->points) {
    if (use.stream != seat->stream) m_machine.violate("a stream inherited another's resource");
  }
  note_use(*found.token.uses, *seat, {Range::of(found.area.data(), 256)});
  if (m_step.b % 4 == 0) m_resources.push_back(plan);
}

}  // namespace tether::sim
