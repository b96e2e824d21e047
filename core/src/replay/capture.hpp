// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <unordered_set>

#include "replay/recorded_work.hpp"
#include "replay/watch.hpp"

namespace tether::detail {

/// One call of Instance::capture that records its function's work. capture.cpp leads the driver's
/// capture, and capture_memory.cpp gives the work its memory.
///
/// A capture consists of parts. Pausing it joins all streams and ends a part, and resuming it
/// begins the next part and forks them again. So everything in a part follows all earlier parts.
class Capture final : public Watch, private GraphInspector {
 public:
  Capture(InstanceState& origin, RecordedWork& work, Executables& executables);

  /// Fills in the work, and returns the blocks that the function allocated. Throws the refusal.
  std::vector<Ref<Block>> record(GraphFunction& function);

  bool records() const noexcept override { return true; }
  void pause() noexcept override;
  void resume() noexcept override;
  void pause_in_launch() noexcept override;

  void add_event(InstanceState& instance, EventState& event, bool result) override;
  void wait_for(InstanceState& instance, EventState& event) override;
  void add_together(std::span<const Ref<InstanceBase>> instances) override;
  void then_host(InstanceState& instance, std::unique_ptr<HostStep> step) override;
  void count_launch() noexcept override { m_seen_kernels += m_in_kernel ? 1 : 0; }

  void hold(Object& object) override;
  Ref<Block> allocate(PoolState& pool, Request request, const char* call) override;
  void* scratch(const Placement& where, Scratch which, std::size_t bytes) override;
  void fill_functor(void* block, std::span<const std::byte> functor) override;
  void use_constant_memory(const Placement& where, ConstantMemoryTurn turn) override;

 private:
  struct RecordedEvent {
    std::size_t member = 0;
    std::size_t part = 0;
    GraphArena::Times comes_after;
  };

  bool takes_work_on(void* stream, QueueKind kind) override;
  bool broken() const noexcept override { return !m_capturing; }
  void follow_set_up(InstanceState& instance) override;

  void has_kernel(std::string_view name) override;
  void has_arguments(std::span<const std::byte> bytes) override { uses(bytes); }
  void has_copy(const void* to, const void* from) override { may_copy(to, from); }

  void begin_part();
  void end_part();
  void keep_threads_out() noexcept;
  void let_threads_in() noexcept;
  /// Keeps other threads off the instance's stream, and prepares its Kokkos space.
  void enter(InstanceState& instance);
  void admit(InstanceState& instance);
  void order_launches_with(InstanceState& instance);
  void follow(const Placement& later, const Placement& earlier);
  bool must_wait_through_origin(const void* later, const void* earlier) const noexcept;
  /// Runs a step of the driver's, and makes its failure an obstacle.
  template <class Step>
  void attempt(const Step& step) noexcept;
  void upload(void* to, std::span<const std::byte> bytes);

  RecordedWork& m_work;
  Executables& m_executables;
  DeviceContext& m_devices;
  GraphDriver& m_graphs;
  CaptureLock m_lock;
  bool m_capturing = false;
  std::string m_driver_error;

  // Of the current part.
  RecordedWork::Part m_part;
  std::size_t m_part_number = 0;
  std::vector<std::shared_ptr<SpaceObject>> m_entered;
  std::optional<Placement> m_constant_memory_user;
  std::size_t m_seen_kernels = 0;
  std::size_t m_found_kernels = 0;

  std::vector<RecordedEvent> m_events;
  std::unordered_set<const Object*> m_held;
  std::map<std::pair<void*, Scratch>, Ref<Block>> m_scratch;  // by stream
  std::vector<std::span<const std::byte>> m_pinned_functors;
};

}  // namespace tether::detail
