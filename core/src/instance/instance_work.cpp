// SPDX-License-Identifier: Apache-2.0
// The calls that use an instance's stream.

#include <string>
#include <utility>

#include "base/drop_watch.hpp"
#include "collect/kept_object.hpp"
#include "instance/event_state.hpp"
#include "replay/capture.hpp"

namespace tether::detail {

void InstanceState::fence() {
  CachingStream* const own = &stream();  // the wait may run a destructor that calls finalize
  SyncCounts::note(native());
  if (own->capturing()) {
    if (Recording* recording = Recording::current())
      recording->refuse_fence("tether::Instance::fence", /*may_throw=*/true);
    fail("tether::Instance::fence",
         "the stream is capturing a graph, so its work does not run. Fence after the capture");
  }
  {
    DeviceContext& devices = m_runtime.devices;
    const auto logged = devices.log_wait("Tether::Instance::fence", id());
    const DeviceScope scope(devices.driver, device());
    devices.driver.synchronize_stream(own->native());
  }
  if (usable()) m_runtime.memory.after_fence(own, {.may_wait = true});
}

Ref<EventBase> InstanceState::record(bool timed, const Where& where) {
  SyncCounts::note(native());
  const bool capturing = is_capturing();
  DeviceContext& devices = m_runtime.devices;
  const auto make = [&] {
    return devices.make<EventState>(devices, stream(), capturing, timed, where);
  };
  if (capturing) {
    Ref<EventState> event = make();
    if (const Recorder* recorder = Recorder::of(m_runtime)) recorder->adopt(*event);
    return event;
  }
  Ref<EventState> event = m_runtime.memory.with_room(make);
  m_runtime.memory.collector.collect_quietly(TakeMark::if_full);
  return event;
}

void InstanceState::wait_for(EventBase& event) {
  auto& state = static_cast<EventState&>(event);
  if (Recorder* recorder = Recorder::of(m_runtime)) return recorder->order(*this, state);
  if (state.part.first != 0) {
    fail("tether::Instance::wait_for",
         "the event was recorded in a capture, and orders only that capture's work. Record another "
         "after launching the graph");
  }
  state.order(stream());
}

void InstanceState::wait_for_native(void* event) {
  m_runtime.devices.wait_on_stream(native(), device(), event);
}

Ref<Block> InstanceState::take_ordered(PoolState& pool, Request request, const char* call) {
  request.stream = &stream();
  request.placement = {device(), native()};
  request.capturing = is_capturing();
  return pool.allocate(request, call);
}

Ref<Block> InstanceState::take_workspace(std::size_t bytes, const Where& where) {
  Ref<Block> block =
      take_ordered(*m_pool, {.bytes = bytes, .label = workspace_label, .where = where},
                   "tether::Instance::workspace");
  block->report_as_workspace();
  return block;
}

Ref<BlockBase> InstanceState::workspace(std::size_t bytes, const Where& where) {
  return take_workspace(bytes, where);
}

void InstanceState::use(BlockBase& block) {
  constexpr const char* call = "tether::Workspace::used_on";
  if (block.device() != device()) {
    fail(call, "the workspace is on device " + std::to_string(block.device()) +
                   ", and the instance on device " + std::to_string(device()) +
                   ". Pass the workspace to that instance's keep_alive instead");
  }
  StreamUsage& usage = static_cast<Block&>(block).usage;
  const bool capturing = is_capturing();
  if (capturing || usage.stream() != &stream()) usage.share();
  if (capturing) stream().give_to_graph(block, call);
}

void* InstanceState::allocate(std::size_t bytes, const Where& where) {
  Ref<Block> block = take_workspace(bytes, where);
  void* data = block->data();
  m_runtime.memory.allocated.insert(data, std::move(block));
  return data;
}

void InstanceState::deallocate(void* data) noexcept {
  const Ref<Block> block = m_runtime.memory.allocated.extract(data);
  // Whoever frees it on another stream has probably used it there.
  if (block && block->usage.stream()->native() != native()) block->usage.share();
  if (block || data == nullptr) return;
  run_or_report("freeing memory", [] {
    fail("tether::Allocator::deallocate",
         "the pointer is not a live allocation of a tether::Allocator. Free it once, with an "
         "allocator of the same back end");
  });
}

void InstanceState::keep_alive(std::unique_ptr<Payload> object) {
  // Kept first, so that an error below cannot destroy the object ahead of its work.
  DeviceContext& devices = m_runtime.devices;
  Ref<KeptObject> kept = devices.make<KeptObject>(devices, std::move(object), stream());
  if (is_capturing()) {
    kept->usage.share();
    return stream().give_to_graph(*kept, "tether::Instance::keep_alive");
  }
  kept = {};
  m_runtime.memory.collector.collect_quietly(TakeMark::if_none, &stream());
}

Ref<ResourceBase> InstanceState::cached(const Recipe& recipe, const Where& where) {
  constexpr const char* call = "tether::Instance::cached";
  // What make() allocates must not go to the graph, even on an instance outside the capture.
  const bool capturing = is_capturing() || Recorder::of(m_runtime) != nullptr;
  MemoryContext& memory = m_runtime.memory;
  const std::uint64_t drops = DropWatch::drops_by_this_thread();
  auto found = m_stream->resources().get(memory, stream(), recipe, !capturing, where);
  auto& [resource, is_new] = found;
  if (Recorder* recorder = Recorder::of(m_runtime); recorder != nullptr && !resource) {
    // Its set-up must really run, once, and not at every launch.
    Recording::outside([&] {
      found = m_stream->resources().get(memory, stream(), recipe, true, where);
      recorder->launch_after(*this);
    });
  }
  if (!resource) {
    fail(call,
         "a resource cannot be made during a graph capture, where its set-up would not run. Ask "
         "for this key once before the capture, on an instance that you keep");
  }
  if (capturing) {
    resource->usage.share();
    stream().give_to_graph(*resource, call);
  } else if (drops != DropWatch::drops_by_this_thread()) {
    memory.collector.collect_quietly(TakeMark::if_none, &stream());  // for the evicted one
  }
  Process& process = m_runtime.devices.process;
  (is_new ? process.resource_misses : process.resource_hits)
      .fetch_add(1, std::memory_order_relaxed);
  if (is_new) memory.deferred.run_if_many();
  return std::move(resource);
}

Ref<GraphBase> InstanceState::capture(std::unique_ptr<Payload> function,
                                      const std::function<void()>& record, const Where& where) {
  DeviceContext& devices = m_runtime.devices;
  // Nothing is collected during a capture, so a loop of captures would otherwise never reuse
  // memory.
  if (Recording::current() == nullptr && !stream().capturing())
    m_runtime.memory.collector.collect_quietly(TakeMark::if_any);
  if (!usable()) fail_finalized("tether::Instance::capture");
  Ref<GraphState> graph = devices.make<GraphState>(devices, *this, std::move(function), where);
  Recorder(m_runtime, *graph).record(record);
  return graph;
}

}  // namespace tether::detail
