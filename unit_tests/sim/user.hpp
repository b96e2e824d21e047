// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <tether/tether.hpp>
#include <vector>

#include "model.hpp"

namespace tether::sim {

/// A program that keeps to Tether's contract, and otherwise does anything in any order.
class User {
 public:
  struct Action {
    const char* name;
    void (User::*run)();
    int weight;
    /// Allowed while a capture is under way without a CaptureGuard.
    bool unguarded = false;
  };
  static std::span<const Action> actions();

  explicit User(Machine& machine) : m_machine(machine) {}

  void perform(const Step& step);
  /// Drops what is left and ends the capture. With `first`, it finalizes ahead of the drops.
  void finish(bool first);
  /// Whether a fresh instance can still allocate, launch and fence.
  void smoke_test();

 private:
  /// An instance, with what the user knows of its stream.
  struct Seat {
    Instance<Sim> instance;
    std::shared_ptr<Stream> stream;
    void* borrowed = nullptr;
    bool pinned = false;
  };
  /// The work that an object handed to Tether must outlast.
  struct Uses {
    Points points;
    std::vector<std::weak_ptr<Graph>> graphs;
  };
  struct Replay {
    tether::Graph<Sim> graph;
    std::weak_ptr<Seat> seat;
    std::shared_ptr<void> handle;  // see Graph::handle
  };
  struct Token;
  struct Memory {
    Workspace<Sim> workspace;
    detail::Ref<detail::BlockBase> view;
    Range range;
    std::uint64_t home = 0;  // the id of the instance whose stream orders it
    int device = 0;
    std::shared_ptr<Uses> uses;
    bool ordered = false;  // a View in OrderedSpace
  };

  // user_streams.cpp
  void create_native();
  void destroy_native();
  void create_stream();
  void adopt_stream();
  void create_instance();
  void instance_on_stream();
  void borrow();
  void take_space();
  void launch_on_space();
  void detach();
  void fence();
  void record();
  void wait_for();
  void poll_event();
  void begin_capture();
  void end_capture();
  void launch_graph();
  void capture_steps();
  void replay();

  // user_memory.cpp
  void create_pool();
  void take_workspace();
  void make_view();
  void launch();
  void temporary();
  void hand_off();
  void attach();
  void keep_alive();
  void use_cached();
  void release_pool();

  // user.cpp
  void copy_handle();
  void drop_handle();
  void advance();
  void call_collect();
  void call_release_unused();
  void push_hook();
  void call_finalize();
  void maybe_finalize();
  void use_inert();

  /// A seat whose stream lives, or null. The caller may then touch that stream.
  Seat* pick_seat(unsigned choice);
  void add_seat(Instance<Sim> instance, void* borrowed, bool pinned);
  std::pair<Pool<Sim>, bool> pick_pool(int device);
  void add_memory(Memory memory, const Stream* protected_by);
  void work_on(Memory& memory, Seat& seat);
  void note_use(Uses& uses, const Seat& seat, std::vector<Range> memory);
  void stop_capture();
  bool guarded() const { return m_guard.has_value(); }
  int device() const { return m_step.c % 8 < 5 ? 0 : m_step.c % Machine::device_count; }

  template <class T>
  static T* pick(std::vector<T>& items, unsigned choice) {
    return items.empty() ? nullptr : &items[choice % items.size()];
  }

  Machine& m_machine;
  Step m_step;
  std::vector<void*> m_natives;
  std::vector<tether::Stream<Sim>> m_streams;
  std::vector<std::shared_ptr<Seat>> m_seats;
  std::vector<std::pair<Sim::execution_space, std::weak_ptr<Stream>>> m_spaces;
  std::vector<std::pair<Event<Sim>, Point>> m_events;
  std::vector<std::pair<Pool<Sim>, bool>> m_pools;
  std::vector<Memory> m_memory;
  std::vector<Cached<std::shared_ptr<void>>> m_resources;
  std::vector<std::pair<std::shared_ptr<Graph>, int>> m_graphs;
  std::vector<Replay> m_replays;
  std::vector<std::pair<HookId, std::shared_ptr<int>>> m_hooks;  // with the runs still due
  std::optional<CaptureGuard> m_guard;
  std::shared_ptr<Seat> m_capturing;
  std::shared_ptr<int> m_tokens = std::make_shared<int>(0);
};

/// An object for Tether to hold. As it goes, it checks that it may, and calls Tether.
struct User::Token {
  Token(User& user, std::shared_ptr<Uses> of) : uses(std::move(of)), live(user.m_tokens) {
    ++*live;
  }
  Token(const Token&) = delete;
  ~Token();

  std::shared_ptr<Uses> uses;
  std::shared_ptr<int> live;
};

}  // namespace tether::sim
