// The calls that use an instance's stream.

#include <string>
#include <tether/detail/instance_state.hpp>
#include <tether/error.hpp>
#include <utility>

#include "collect/kept.hpp"
#include "runtime/runtime.hpp"

namespace tether::detail {

void InstanceState::fence() {
  StreamState* const own = &stream();  // the wait may run a destructor that calls finalize
  if (own->capturing()) {
    fail("tether::Instance::fence",
         "the stream is capturing a graph, so its work does not run. Fence after the capture");
  }
  {
    const kokkos::FenceEvent event("Tether::Instance::fence", m_id);
    const DeviceScope scope(runtime().driver, device());
    runtime().driver.synchronize_stream(own->native());
  }
  runtime().collector.collect_quietly(Close::if_idle, own);
}

Ref<EventState> InstanceState::record(const Where& where) {
  const bool capturing = stream().capturing();
  auto event = runtime().make<EventState>(stream(), capturing, where);
  if (!capturing) runtime().collector.collect_quietly(Close::if_ripe);
  return event;
}

Ref<Block> InstanceState::workspace(std::size_t bytes, const Where& where) {
  StreamState& own = stream();
  const bool capturing = own.capturing();
  // A graph may be launched on any stream, so this one's order protects nothing.
  Block* taken = m_pool->take({bytes, workspace_label, capturing ? nullptr : &own, capturing});
  Ref<Block> block = taken->open(bytes, &own, where);
  if (capturing) {
    block->share();
    give_to_graph(*block, own.native(), device(), "tether::Instance::workspace");
  }
  return block;
}

void InstanceState::use(Block& block) {
  constexpr const char* call = "tether::Workspace::used_on";
  if (block.device() != device()) {
    fail(call, "the workspace is on device " + std::to_string(block.device()) +
                   ", and the instance on device " + std::to_string(device()) +
                   ". Hand the workspace to that instance's keep_alive instead");
  }
  const bool capturing = stream().capturing();
  if (capturing || block.stream() != &stream()) block.share();
  if (capturing) give_to_graph(block, stream().native(), device(), call);
}

void* InstanceState::allocate(std::size_t bytes, const Where& where) {
  Ref<Block> block = workspace(bytes, where);
  void* data = block->data();
  const std::lock_guard lock(m_mutex);
  m_allocated.emplace(data, std::move(block));
  return data;
}

void InstanceState::deallocate(void* data) noexcept {
  std::unique_lock lock(m_mutex);
  const auto block = m_allocated.extract(data);
  lock.unlock();
  if (!block.empty() || data == nullptr) return;
  run_or_report("freeing memory", [] {
    fail("tether::Allocator::deallocate",
         "the pointer is not a live allocation of this instance. Free it once, with an allocator "
         "equal to the one that gave it");
  });
}

void InstanceState::keep_alive(std::unique_ptr<Payload> object) {
  // Kept first, so that an error below cannot destroy the object ahead of its work.
  Ref<Kept> kept = runtime().make<Kept>(std::move(object), stream());
  if (stream().capturing()) {
    kept->share();
    return give_to_graph(*kept, stream().native(), device(), "tether::Instance::keep_alive");
  }
  kept = {};
  runtime().collector.collect_quietly(Close::if_idle, &stream());
}

Ref<Resource> InstanceState::cached(const Recipe& recipe, const Where& where) {
  constexpr const char* call = "tether::Instance::cached";
  const bool capturing = stream().capturing();
  const std::uint64_t drops = Inbox::pushes_by_this_thread();
  Ref<Resource> resource = m_lane->resources().get(stream(), recipe, !capturing, where);
  if (!resource) {
    fail(call,
         "a resource cannot be made during a graph capture, where its set-up would not run. Ask "
         "for this key once before the capture, on an instance that you keep");
  }
  if (capturing) {
    resource->share();
    give_to_graph(*resource, stream().native(), device(), call);
  } else if (drops != Inbox::pushes_by_this_thread()) {
    runtime().collector.collect_quietly(Close::if_idle, &stream());  // for the evicted one
  }
  return resource;
}

}  // namespace tether::detail
