// SPDX-License-Identifier: Apache-2.0
#include "replay/capture.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>
#include <span>

namespace tether::detail {
namespace {

// Far above the numbers that drivers give their captures.
std::atomic<std::uint64_t> g_last_recording{std::uint64_t{1} << 63U};

/// The lowest address to which this thread's stack can grow.
const void* end_of_stack() {
  thread_local const void* const end = [] {
    pthread_attr_t attributes;
    void* lowest = __builtin_frame_address(0);
    std::size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return lowest;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    return lowest;
  }();
  return end;
}

std::string message_of(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const std::exception& thrown) {
  return thrown.what();
} catch (...) {
  return "an unknown exception";
}

}  // namespace

Recorder::Recorder(Runtime& runtime, GraphState& graph) noexcept
    : Recording(++g_last_recording),
      m_runtime(runtime),
      m_graph(graph),
      m_instances{graph.m_instance} {}

Recorder* Recorder::of(const Runtime& runtime) noexcept {
  auto* const recorder = static_cast<Recorder*>(current());
  return recorder != nullptr && &recorder->m_runtime == &runtime ? recorder : nullptr;
}

void Recorder::record(const std::function<void()>& function) {
  if (current() != nullptr || origin().stream().capturing())
    fail(call, "a capture is already under way. Call the function directly inside it");
  if (origin().native() == nullptr)
    fail(call, "the null stream cannot be captured. Use an instance from Instance::create");
  m_locals = {end_of_stack(), __builtin_frame_address(0)};
  std::exception_ptr thrown;
  try {
    resume();
    function();
  } catch (...) {
    thrown = std::current_exception();
  }
  std::exception_ptr spoilt;
  try {
    if (current() == this) suspend();
  } catch (...) {
    spoilt = std::current_exception();
  }
  // Also on failure: work that ran while the capture was suspended may use these.
  m_graph.m_held = std::move(m_held);
  for (Ref<InstanceState>& instance : m_instances) m_graph.m_held.emplace_back(std::move(instance));
  if (!m_refusal.empty()) fail(call, m_refusal);
  if (spoilt) {
    fail(call,
         "the function made a call that cannot be captured (" +
             (thrown ? message_of(thrown) + " " : "") + message_of(spoilt) +
             "). Take temporaries from Tether's memory spaces, and move waits, on any thread, "
             "out of the capture");
  }
  if (thrown) std::rethrow_exception(thrown);
}

void Recorder::resume() {
  DeviceContext& devices = m_runtime.devices;
  devices.gate.close();
  try {
    const DeviceScope scope(devices.driver, origin().device());
    for (const Ref<InstanceState>& instance : m_instances) enter(*instance);
    devices.driver.begin_capture(origin().native());
  } catch (...) {
    for (const auto& space : std::exchange(m_entered, {})) space->leave_capture();
    devices.gate.reopen();
    throw;
  }
  t_current = this;
  for (const Ref<InstanceState>& fork : std::span(m_instances).subspan(1)) follow(*fork, origin());
}

void Recorder::suspend() {
  DeviceContext& devices = m_runtime.devices;
  const std::vector<std::shared_ptr<SpaceObject>> spaces = std::exchange(m_entered, {});
  for (const auto& space : spaces) {
    if (const char* cause = space->leave_capture()) refuse(cause, /*may_throw=*/false);
  }
  std::exception_ptr error;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (...) {
      if (!error) error = std::current_exception();
    }
  };
  for (const Ref<InstanceState>& fork : std::span(m_instances).subspan(1))
    attempt([&] { follow(origin(), *fork); });
  std::optional<DeviceScope> scope;
  attempt([&] { scope.emplace(devices.driver, origin().device()); });
  attempt([&] { m_graph.m_parts.push_back(devices.driver.end_capture(origin().native())); });
  t_current = nullptr;
  devices.gate.reopen();
  for (const auto& space : spaces) attempt([&] { space->after_capture(); });
  if (error) std::rethrow_exception(error);
}

bool Recorder::is_capturing(const Placement& where) const {
  // A GPU's stream means nothing to a capture on the host.
  return !m_runtime.devices.driver.traits().host_memory && where.stream != nullptr &&
         m_runtime.devices.capturing(where.stream, where.device);
}

bool Recorder::has_entered(const InstanceState& instance) const noexcept {
  return std::ranges::any_of(m_instances, [&](const Ref<InstanceState>& each) {
    return each->native() == instance.native();
  });
}

void Recorder::follow(InstanceState& later, InstanceState& earlier) {
  DeviceContext& devices = m_runtime.devices;
  devices.make<EventState>(devices, earlier.stream(), true, false, Where{})->order(later.stream());
}

void Recorder::enter(InstanceState& instance) {
  if (const std::shared_ptr<SpaceObject> space = instance.space_object()) {
    space->enter_capture();
    m_entered.push_back(space);
  }
}

void Recorder::order(InstanceState& instance, EventState& event) {
  const bool included = has_entered(instance);
  if (event.part.first != m_id) {
    if (!included) return event.order(instance.stream());
    refuse(
        "a captured instance waits for an event from outside the capture. Wait for it before "
        "the launch, or first make its instance wait for an event of the capture");
  }
  if (instance.native() == nullptr) refuse("the null stream cannot be captured. Use another one");
  if (!included) {
    enter(instance);
    m_instances.emplace_back(instance);
  }
  if (event.part.second == m_graph.m_parts.size()) {
    event.order(instance.stream());
  } else if (!included) {
    follow(instance, origin());
  }
}

void* Recorder::scratch(const Placement& where, Scratch which, std::size_t bytes) {
  DeviceContext& devices = m_runtime.devices;
  Ref<Block>& block = m_scratch[{where.stream, which}];
  if (block && block->bytes_asked() >= bytes && which != Scratch::functor) return block->data();
  Ref<PoolState> holder;
  const bool for_host = which == Scratch::result || which == Scratch::functor;
  const MemoryKind kind = for_host ? MemoryKind::pinned : MemoryKind::device;
  block =
      m_runtime.memory.default_pools.get(where.device, kind, holder)
          .allocate(
              {.bytes = bytes, .label = "Kokkos's scratch", .placement = where, .capturing = true},
              call);
  // Kernels expect their flags to be zero, and leave them so.
  if (which == Scratch::flags) devices.driver.zero(block->data(), bytes, where.stream);
  return block->data();
}

}  // namespace tether::detail
