// SPDX-License-Identifier: Apache-2.0
#include "replay/graph_state.hpp"

#include <algorithm>
#include <iostream>

#include "replay/capture.hpp"
#include "replay/direct_run.hpp"

namespace tether::detail {
namespace {

constexpr const char* launch_call = "tether::Graph::launch";

}  // namespace

Ref<GraphBase> InstanceState::capture(std::unique_ptr<GraphFunction> function, const Where& where) {
  constexpr const char* call = "tether::Instance::capture";
  if (Recording* recording = Recording::current()) recording->refuse(Obstacle::nested_call, call);
  if (stream().capturing())
    fail(call, "a capture is already under way. Call the function directly inside it");
  // Nothing is collected during a capture, so a loop of captures must do it here.
  MemoryContext& memory = m_runtime.memory;
  run_or_report("collecting dropped objects", [&] { memory.collect(); });
  if (memory.deferred.has_views()) memory.deferred.run_unless_capturing();
  memory.deferred.run_if_many();
  if (!usable()) fail_finalized(call);

  Ref<GraphState> graph = m_runtime.devices.make<GraphState>(*this, std::move(function), where);
  if (memory.settings.replay == ReplayMode::on && !stream().synchronous()) graph->record();
  return graph;
}

GraphState::GraphState(InstanceState& instance, std::unique_ptr<GraphFunction> function,
                       const Where& where)
    : GraphBase(instance.runtime().devices, Kind::graph, instance.device(), where),
      m_runtime(instance.runtime()),
      m_instance(instance),
      m_usage(instance.stream()),
      m_function(std::move(function)),
      m_executables(std::make_shared<Executables>(m_runtime.devices.driver, device())),
      m_explains(m_runtime.memory.settings.replay == ReplayMode::explain) {}

void GraphState::record() {
  m_work = std::make_shared<RecordedWork>();
  m_temporaries = Capture(*m_instance, *m_work, *m_executables).record(*m_function);
  m_has_stock_views = std::ranges::any_of(m_work->views, &HeldView::is_stock);
}

const HeldView* GraphState::replaced_view() {
  // A host kernel that has finished holds its stock Views until it is reaped.
  Driver& driver = m_runtime.devices.driver;
  if (m_has_stock_views && driver.traits().host_memory) driver.reap();
  if (!m_work) return nullptr;
  const auto found = std::ranges::find_if(m_work->views, &HeldView::replaced);
  return found != m_work->views.end() ? found->get() : nullptr;
}

void GraphState::require_views(const char* when) {
  if (const HeldView* view = replaced_view()) {
    fail(launch_call, "the graph is stale: its View " + quote(view->label()) +
                          " has been resized or destroyed " + when);
  }
}

void GraphState::launch() {
  if (Recording* recording = Recording::current())
    recording->refuse(Obstacle::nested_call, launch_call);
  const Ref self(*this);  // the user's code may release the last handle
  require_views("since the capture. Capture it again");
  const Ref<InstanceState> instance = m_instance;
  if (!instance) fail_finalized(launch_call);
  if (&instance->stream() != m_usage.stream()) m_usage.share();  // the instance has detached

  const tools::LaunchRegion region;
  const std::lock_guard lock(m_mutex);
  if (const std::shared_ptr<const RecordedWork> work = m_work) return replay(*instance, *work);
  run_function(*instance);
}

void GraphState::run_function(InstanceState& instance) {
  const std::shared_ptr<GraphFunction> function = m_function;
  const bool explains = std::exchange(m_explains, false);
  DirectRun run(instance, explains);
  try {
    run.run(*function);
  } catch (...) {
    if (explains) run.print_obstacles(std::cerr, where());
    throw;
  }
  if (explains) run.print_obstacles(std::cerr, where());
}

void GraphState::replay(InstanceState& instance, const RecordedWork& work) {
  const auto follow_joined = [&] {
    for (const Ref<InstanceState>& other : work.joined)
      instance.wait_for(*other->record(EventKind::plain, where()));
  };
  follow_joined();
  for (const RecordedWork::Part& part : work.parts) {
    if (!part.host_step) {
      queue(instance, part);
      continue;
    }
    instance.fence();
    if (usable()) part.host_step->run();
    if (!usable()) fail_finalized(launch_call);
    // The step may have queued work of its own, or replaced a View that the later parts use.
    follow_joined();
    if (&part != &work.parts.back())
      require_views("in a then_host step, and the launch stopped there. Do that between launches");
  }
  if (work.joined.empty()) return;
  const Ref<EventBase> launched = instance.record(EventKind::plain, where());
  for (const Ref<InstanceState>& other : work.joined) other->wait_for(*launched);
}

void GraphState::queue(InstanceState& instance, const RecordedWork::Part& part) {
  const tools::LaunchEvent event(instance.id());
  CachingStream& stream = instance.stream();
  const StreamAccess access(stream.native());
  access.require(launch_call);
  if (stream.capturing()) {
    fail(launch_call,
         "a graph cannot be launched during a capture. Inside the capture, call the function that "
         "the graph was recorded from instead");
  }
  Driver& driver = m_runtime.devices.driver;
  const DeviceScope scope(driver, device());
  const auto launch = [&] { driver.graphs()->launch(part.executable, stream.native()); };
  if (part.turn != nullptr) {
    part.turn({device(), stream.native()}, launch);
  } else if (part.executable != nullptr) {
    launch();
  }
  SyncCounts::note_work(stream.native());
  // A Future's event hands the stream's memory over, like any other.
  if (!part.results.empty()) SyncCounts::note(stream.native());
  for (const Ref<EventState>& result : part.results) result->record_again(stream);
}

/// The temporaries count as pending from now on, so that the pool can wait for them at its bound.
void GraphState::dropped() noexcept {
  if (!Process::forked) {
    std::unique_lock lock(m_mutex);
    const std::vector<Ref<Block>> temporaries = std::move(m_temporaries);
    lock.unlock();
    m_executables->destroy_soon();
  }
  Object::dropped();
}

void GraphState::retire() noexcept {
  std::unique_lock lock(m_mutex);
  const std::vector<Ref<Block>> temporaries = std::move(m_temporaries);
  lock.unlock();
  m_executables->destroy();
  m_function.reset();
  if (const std::shared_ptr<RecordedWork> work = std::move(m_work)) {
    // Freeing a stock View waits for the whole device, which would stall whoever collects this.
    std::vector<std::shared_ptr<HeldView>> stock = std::move(work->views);
    std::erase_if(stock, [](const auto& view) { return !view->is_stock() || !view->replaced(); });
    if (!stock.empty()) m_runtime.memory.deferred.add_views([stock = std::move(stock)] {});
  }
  m_instance = {};
}

}  // namespace tether::detail
