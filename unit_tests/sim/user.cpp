// SPDX-License-Identifier: Apache-2.0
#include "user.hpp"

#include <algorithm>
#include <array>

#include "../support/sandbox.hpp"

namespace tether::sim {
namespace {

/// Any driver call inside is a violation.
template <class F>
void as_drop(const F& drop) {
  Machine::caller.dropping = true;
  drop();
  Machine::caller.dropping = false;
}

}  // namespace

std::span<const User::Action> User::actions() {
  static const auto all = std::to_array<Action>({
      {"create_native", &User::create_native, 3},
      {"destroy_native", &User::destroy_native, 3},
      {"create_stream", &User::create_stream, 1},
      {"adopt_stream", &User::adopt_stream, 1},
      {"create_instance", &User::create_instance, 4},
      {"instance_on_stream", &User::instance_on_stream, 2},
      {"borrow", &User::borrow, 6},
      {"take_space", &User::take_space, 2},
      {"launch_on_space", &User::launch_on_space, 3},
      {"detach", &User::detach, 2},
      {"fence", &User::fence, 1},
      {"record", &User::record, 3, true},
      {"wait_for", &User::wait_for, 2},
      {"poll_event", &User::poll_event, 2},
      {"begin_capture", &User::begin_capture, 2},
      {"end_capture", &User::end_capture, 8, true},
      {"launch_graph", &User::launch_graph, 2},
      {"capture_steps", &User::capture_steps, 2},
      {"replay", &User::replay, 3},
      {"create_pool", &User::create_pool, 2},
      {"take_workspace", &User::take_workspace, 6, true},
      {"make_view", &User::make_view, 4, true},
      {"launch", &User::launch, 8, true},
      {"temporary", &User::temporary, 8, true},
      {"hand_off", &User::hand_off, 5},
      {"attach", &User::attach, 2, true},
      {"keep_alive", &User::keep_alive, 2, true},
      {"use_cached", &User::use_cached, 4, true},
      {"release_pool", &User::release_pool, 1},
      {"copy_handle", &User::copy_handle, 2, true},
      {"drop_handle", &User::drop_handle, 18, true},
      {"advance", &User::advance, 6, true},
      {"collect", &User::call_collect, 5},
      {"release_unused", &User::call_release_unused, 1},
      {"push_hook", &User::push_hook, 1, true},
      {"maybe_finalize", &User::maybe_finalize, 1, true},
  });
  return all;
}

User::Token::~Token() {
  Machine& machine = *Machine::current;
  --*live;
  {
    const std::lock_guard lock(machine.mutex);
    if (Machine::caller.dropping) machine.violate("user code ran inside a drop");
    if (!std::ranges::all_of(uses->points, &Point::done)) {
      machine.violate("an object was destroyed ahead of its work");
    }
    if (machine.hooks_done == 0 &&
        !std::ranges::all_of(uses->graphs, &std::weak_ptr<Graph>::expired)) {
      machine.violate("an object was destroyed ahead of its graph");
    }
  }
  // Between them these take every lock, and hang if one is held.
  stats();
  detail::run_or_report("in a destructor", [] { collect(); });
}

void User::perform(const Step& step) {
  const Action& action = actions()[step.action];
  m_step = step;
  const int current = step.b % Machine::device_count;
  Machine::caller = {.device = current, .strict = true};
  const bool harmless = action.run == &User::drop_handle || action.run == &User::copy_handle;
  if (is_finalized() && !harmless) {
    if (step.c % 8 == 0) as_drop([&] { use_inert(); });
  } else if (!m_capturing || guarded() || action.unguarded) {
    (this->*action.run)();
  }
  if (Machine::caller.device != current) m_machine.violate("the current device was changed");
}

void User::copy_handle() {
  as_drop([&] {
    if (const auto* seat = pick(m_seats, m_step.a)) m_seats.push_back(std::shared_ptr(*seat));
    if (const auto* memory = pick(m_memory, m_step.b)) m_memory.push_back(Memory(*memory));
  });
}

void User::drop_handle() {
  const auto drop = [&](auto& items) {
    if (!items.empty()) items.erase(items.begin() + static_cast<long>(m_step.b % items.size()));
  };
  as_drop([&] {
    switch (m_step.a % 13) {
      case 0: return drop(m_streams);
      case 1: return drop(m_spaces);
      case 2: return drop(m_events);
      case 3: return drop(m_pools);
      case 4: return drop(m_resources);
      case 5: return m_step.c % 2 == 0 ? drop(m_graphs) : drop(m_replays);
      case 6:
      case 7:
      case 8: return drop(m_seats);
      default: return drop(m_memory);
    }
  });
}

void User::advance() {
  const std::lock_guard lock(m_machine.mutex);
  for (int i = 0; i <= m_step.a % 4; ++i) m_machine.advance(m_step.b + (i * m_step.c));
}

void User::call_collect() {
  Machine::caller.may_wait = false;
  collect();
}

void User::call_release_unused() {
  if (!guarded()) release_unused();
}

void User::push_hook() {
  if (auto* hook = pick(m_hooks, m_step.a); hook != nullptr && m_step.b % 3 == 0) {
    *hook->second -= cancel_finalize_hook(hook->first) ? 1 : 0;
    return;
  }
  const auto due = std::make_shared<int>(1);
  const int phase = m_step.c % 3;
  const auto hook = [this, due, phase, drop = m_step] {
    --*due;
    if (m_machine.hooks_done != phase) m_machine.violate("a hook ran in the wrong phase");
    m_step = drop;
    drop_handle();
  };
  m_hooks.emplace_back(push_finalize_hook(static_cast<Phase>(phase), hook), due);
}

void User::maybe_finalize() {
  if (m_step.a % 2 == 0) call_finalize();
}

void User::call_finalize() {
  stop_capture();
  finalize();
  if (std::ranges::any_of(m_hooks, [](const auto& hook) { return *hook.second != 0; })) {
    m_machine.violate("a hook did not run exactly once");
  }
  const Ledger& ledger = Ledger::current;
  if (m_machine.tethers_streams() + m_machine.slabs() + ledger.events + ledger.pools != 0) {
    m_machine.violate("a native object outlived finalize");
  }
  if (*m_tokens != 0) m_machine.violate("a user's object outlived finalize");
}

void User::use_inert() {
  const auto refused = [&](const std::function<void()>& use) {
    if (test::error_of(use).find("finalize") == std::string::npos) {
      m_machine.violate("a use after finalize was not refused");
    }
  };
  refused([] { Instance<Sim>::create(); });
  if (const auto* seat = pick(m_seats, m_step.a)) refused([&] { (*seat)->instance.fence(); });
  if (const auto* stream = pick(m_streams, m_step.a)) refused([&] { stream->native(); });
  if (const auto* event = pick(m_events, m_step.a)) refused([&] { event->first.done(); });
  if (const auto* replay = pick(m_replays, m_step.a)) refused([&] { replay->graph.launch(); });
  if (const auto* plan = pick(m_resources, m_step.a)) refused([&] { plan->get(); });
}

void User::smoke_test() {
  if (is_finalized()) return;
  stop_capture();
  Machine::caller = {.strict = true};
  as_drop([&] { m_memory.clear(); });
  const auto instance = Instance<Sim>::create();
  instance.workspace(1);
  instance.fence();
}

void User::finish(bool first) {
  Machine::caller = {.strict = true};
  stop_capture();
  if (first) call_finalize();
  as_drop([&] {
    m_streams.clear(), m_seats.clear(), m_spaces.clear(), m_events.clear();
    m_pools.clear(), m_memory.clear(), m_resources.clear(), m_graphs.clear(), m_replays.clear();
  });
  if (!is_finalized() && Ledger::current.failing_call < 0) {
    release_unused();
    const Stats left = stats();
    if (left.live_instances + left.live_streams + left.live_events + left.bytes_reserved != 0) {
      m_machine.violate("release_unused kept something that no handle holds");
    }
  }
  call_finalize();
}

}  // namespace tether::sim
