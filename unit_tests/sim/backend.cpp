// SPDX-License-Identifier: Apache-2.0
#include "backend.hpp"

#include <algorithm>
#include <optional>
#include <tether/error.hpp>

namespace tether::sim {

Ledger Ledger::current;

namespace {

Machine& machine() { return *Machine::current; }

void spoil_capture(const char* call) {
  if (machine().capturing()) machine().violate(std::string(call) + " spoiled a capture");
}

void wait_for(const Points& points, const char* call) {
  if (!Machine::caller.may_wait && !std::ranges::all_of(points, &Point::done)) {
    machine().violate(std::string(call) + " waited for work where Tether must not wait");
  }
  machine().finish(points);
}

/// One driver call. A destroying call takes effect although it fails.
class Call {
 public:
  explicit Call(const char* name, bool destroys = false) : m_name(name), m_lock(machine().mutex) {
    if (Machine::caller.dropping) machine().violate(std::string(name) + " inside a drop");
    Ledger& ledger = Ledger::current;
    const long number = ledger.calls++;
    if (number == ledger.failing_call) ledger.failed = name;
    m_fails = number == ledger.failing_call || (ledger.sticky && !ledger.failed.empty());
    for (int device = 0; m_fails && ledger.sticky && device < Machine::device_count; ++device) {
      machine().finish(machine().all_work(device));
    }
    if (!destroys) finish();
  }

  void finish() const {
    if (m_fails) detail::fail(m_name, "an injected fault");
  }
  void require(bool rule, const char* broken) const {
    if (!rule) machine().violate(std::string(m_name) + ' ' + broken);
  }
  void on_device(int device) const {
    require(device == Machine::caller.device, "under the wrong device");
  }

  /// A query needs no device. Nothing but `capturing` and waits may meet a capture.
  std::shared_ptr<Stream> stream(void* handle, bool query = false, bool in_capture = false) const {
    auto found = machine().find(handle, Machine::caller.device);
    require(found != nullptr, "on a dead stream");
    if (!found) return std::make_shared<Stream>();
    const bool users = handle != nullptr && !found->tethers;
    require(!users || !Machine::caller.strict || handle == Machine::caller.borrowed,
            "on a borrowed stream that the caller is not using");
    require(in_capture || !found->capture, "spoiled a capture");
    if (!query) on_device(found->device);
    return found;
  }

 private:
  const char* m_name;
  std::lock_guard<std::recursive_mutex> m_lock;
  bool m_fails = false;
};

struct NativeEvent {
  int device = 0;
  Points points;
  std::shared_ptr<Stream> recorded_on;
  bool captured = false;
};

class SimDriver final : public detail::Driver, private detail::GraphDriver {
 public:
  SimDriver() {
    const Machine::Mode mode = machine().mode;
    Driver::m_traits = {.name = Sim::name,
                        .device_count = Machine::device_count,
                        .stream_ids = !mode.amd,
                        .native_marks = !mode.thread_marks,
                        .events_outlive_streams = !mode.amd,
                        .space_objects = true};
    GraphDriver::m_traits.owns_objects = !mode.amd;
  }

  // As on a real driver, these two still work after a sticky error.
  int current_device() override { return device_call("simGetDevice"), Machine::caller.device; }
  void set_device(int device) override {
    device_call("simSetDevice"), Machine::caller.device = device;
  }
  int kokkos_device() override { return 0; }
  void synchronize_device() override {
    const Call call("simDeviceSynchronize");
    spoil_capture("simDeviceSynchronize");
    wait_for(machine().all_work(Machine::caller.device), "simDeviceSynchronize");
  }

  void* create_stream(const StreamOptions& options) override {
    const Call call("simStreamCreate");
    if (machine().used(options.device) == machine().capacity)
      throw detail::DeviceFull("simStreamCreate: out of memory");
    call.on_device(options.device);
    return machine().create_stream(options.device, true);
  }
  void destroy_stream(void* handle) override {
    const Call call("simStreamDestroy", true);
    const auto stream = call.stream(handle);
    call.require(stream->tethers, "on a stream that is not Tether's, or twice");
    call.require(stream->queue.empty(), "ahead of its work");
    call.require(machine().hooks_done % 3 == 0, "ahead of the streams phase");
    if (stream->tethers) machine().destroy_stream(handle);
    call.finish();
  }
  StreamOptions describe_stream(void* handle) override {
    return {.device = Call("simStreamGetDevice").stream(handle, true)->device};
  }
  std::uint64_t stream_id(void* handle) override {
    const Call call("simStreamGetId");
    call.require(Driver::m_traits.stream_ids, "does not exist");
    return call.stream(handle, true)->id;
  }
  bool stream_idle(void* handle) override {
    const Call call("simStreamQuery");
    ++Ledger::current.stream_queries;
    return call.stream(handle, true)->queue.empty();
  }
  bool capturing(void* handle) override {
    const Call call("simStreamIsCapturing");
    return call.stream(handle, true, true)->capture != nullptr;
  }
  void synchronize_stream(void* handle) override {
    const Call call("simStreamSynchronize");
    wait_for({Machine::tail(call.stream(handle))}, "simStreamSynchronize");
  }
  void stream_wait(void* handle, void* event) override {
    const Call call("simStreamWaitEvent");
    machine().submit(call.stream(handle, false, true), {find(call, event).points, {}, nullptr});
  }

  void* create_event(bool /*timed*/) override {
    const Call call("simEventCreate");
    auto slot = std::ranges::find_if(m_events, [](const auto& event) { return !event; });
    if (slot == m_events.end()) slot = m_events.emplace(slot);
    slot->emplace().device = Machine::caller.device;
    ++Ledger::current.events;
    return handle_at(slot - m_events.begin() + 1);
  }
  void destroy_event(void* event) override {
    const Call call("simEventDestroy", true);
    call.on_device(find(call, event).device);
    slot_of(event).reset();
    --Ledger::current.events;
    call.finish();
  }
  void record_event(void* handle, void* on) override {
    const Call call("simEventRecord");
    NativeEvent& event = find(call, handle);
    const auto stream = call.stream(on, false, true);
    call.on_device(event.device);
    event = {event.device, {Machine::tail(stream)}, stream, stream->capture != nullptr};
  }
  void record_mark(void* handle) override {
    const Call call("simRecordMark");
    spoil_capture("simRecordMark");
    NativeEvent& event = find(call, handle);
    call.on_device(event.device);
    event = {event.device, machine().all_work(event.device), nullptr, false};
  }
  bool event_done(void* event) override {
    const Call call("simEventQuery");
    call.require(!find(call, event).captured, "on a captured event");
    return std::ranges::all_of(find(call, event).points, &Point::done);
  }
  void synchronize_event(void* event) override {
    const Call call("simEventSynchronize");
    wait_for(find(call, event).points, "simEventSynchronize");
  }

  /// Each piece of work takes a second.
  double elapsed_seconds(void* from, void* to) override {
    const Call call("simEventElapsedTime");
    return static_cast<double>(find(call, to).points.at(0).count -
                               find(call, from).points.at(0).count);
  }

  void pause(void* /*event*/, std::chrono::nanoseconds /*waited*/) override {
    const std::lock_guard lock(machine().mutex);
    if (!Machine::caller.may_wait) machine().violate("a pause where Tether must not wait");
    machine().advance(0);
  }
  detail::MemoryInfo memory_info() override {
    const Call call("simMemGetInfo");
    return {machine().capacity - machine().used(Machine::caller.device), machine().capacity};
  }
  void* allocate(std::size_t bytes, detail::MemoryKind /*kind*/) override {
    const Call call("simMalloc");
    ++Ledger::current.slab_calls;
    return machine().allocate(Machine::caller.device, bytes, nullptr);
  }
  void deallocate(void* data, detail::MemoryKind /*kind*/) override {
    const Call call("simFree", true);
    spoil_capture("simFree");
    ++Ledger::current.slab_calls;
    machine().free(data, Machine::caller.device);
    wait_for(machine().all_work(Machine::caller.device), "simFree");
    call.finish();
  }

  void* create_pool(std::size_t /*cached_bytes*/) override {
    const Call call("simMemPoolCreate");
    ++Ledger::current.pools;
    return new int(Machine::caller.device);
  }
  void trim_pool(void* pool) override {
    const Call call("simMemPoolTrimTo", true);
    call.on_device(*static_cast<int*>(pool));
    call.finish();
  }
  void destroy_pool(void* pool) override {
    const Call call("simMemPoolDestroy", true);
    call.on_device(*static_cast<int*>(pool));
    call.require(machine().slabs(pool) == 0, "ahead of its memory");
    --Ledger::current.pools;
    delete static_cast<int*>(pool);
    call.finish();
  }
  void* default_pool() override {
    static std::array<int, Machine::device_count> pools{0, 1, 2};
    return Call("simGetDefaultMemPool"), &pools.at(Machine::caller.device);
  }
  void* allocate_from(void* pool, std::size_t bytes, void* stream) override {
    const Call call("simMallocFromPool");
    call.on_device(*static_cast<int*>(pool));
    return machine().allocate(call.stream(stream)->device, bytes, pool);
  }
  void deallocate_to_pool(void* data, void* stream) override {
    const Call call("simFreeAsync", true);
    machine().free(data, call.stream(stream)->device);
    call.finish();
  }

  GraphDriver* graphs() noexcept override { return this; }
  // Only the work of Kokkos's GPU spaces leads to these two.
  void upload(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) override {
    machine().violate("an upload");
  }
  bool knows_memory(const void* /*address*/) override { return false; }

  std::unique_ptr<detail::OpenCapture> begin_capture(void* handle) override {
    struct Open final : detail::OpenCapture {
      void* end(detail::GraphInspector& /*inspector*/) override {
        const Call call("simStreamEndCapture", true);
        const std::shared_ptr<Graph> graph = machine().end_capture();
        call.finish();
        return new std::shared_ptr(graph);
      }
      void abandon() noexcept override {
        const std::lock_guard lock(machine().mutex);
        machine().end_capture();
      }
    };
    const Call call("simStreamBeginCapture");
    machine().begin_capture(call.stream(handle));
    return std::make_unique<Open>();
  }
  void launch(void* executable, void* handle) override {
    const Call call("simGraphLaunch");
    const auto& graph = *static_cast<std::shared_ptr<Graph>*>(executable);
    machine().submit(call.stream(handle), {{}, graph->memory, graph});
  }
  void destroy(void* executable) override {
    const Call call("simGraphExecDestroy", true);
    delete static_cast<std::shared_ptr<Graph>*>(executable);
    call.finish();
  }

  std::uint64_t capture_id(void* handle) override {
    const Call call("simStreamGetCaptureInfo");
    return call.stream(handle, true, true)->capture->id;
  }
  void give_to_graph(void* handle, void (*release)(void*), void* object) override {
    const Call call("simGraphRetainUserObject", true);
    call.stream(handle, false, true)->capture->releases.emplace_back([=] { release(object); });
    call.finish();
  }
  std::unique_ptr<detail::SpaceObject> make_space(void* handle) override {
    const Call call("simMakeSpace");
    spoil_capture("simMakeSpace");
    call.stream(handle);
    return std::make_unique<Space>(handle);
  }

 private:
  static void device_call(const char* name) {
    const std::lock_guard lock(machine().mutex);
    if (!Ledger::current.sticky) const Call call(name);
  }

  std::optional<NativeEvent>& slot_of(void* event) {
    return m_events.at(reinterpret_cast<std::uintptr_t>(event) - 1);
  }
  NativeEvent& find(const Call& call, void* handle) {
    std::optional<NativeEvent>& slot = slot_of(handle);
    call.require(slot.has_value(), "on a dead event");
    NativeEvent& event = slot ? *slot : slot.emplace();
    const bool orphaned = machine().mode.amd && event.recorded_on && !event.recorded_on->alive;
    call.require(!orphaned, "on an event that died with its stream");
    return event;
  }

  std::deque<std::optional<NativeEvent>> m_events;
};

/// Like the real bridge, it takes the last copy of a user's space off its stream.
struct ForeignCopy final : detail::SpaceObject {
  ForeignCopy(detail::Driver& calls, std::shared_ptr<Space> users)
      : driver(calls), space(std::move(users)) {}
  ~ForeignCopy() override {
    if (space.use_count() != 1) return;
    const detail::StreamOwner owner =
        space->owns_stream ? detail::StreamOwner::kokkos : detail::StreamOwner::user;
    space->stream = detail::stream_to_die_on(driver, space->device, space->stream, owner);
  }
  void bind(void* /*handle*/) noexcept override {}

  detail::Driver& driver;
  std::shared_ptr<Space> space;
};

struct Release {
  void operator()(Space* /*space*/) const noexcept { instance->release_space(); }
  detail::InstanceBase* instance;
};

}  // namespace

Space::Space(void* handle) : stream(handle) { ++Ledger::current.spaces; }

Space::~Space() {
  const std::lock_guard lock(machine().mutex);
  if (Machine::caller.dropping) machine().violate("a space destroyed inside a drop");
  // As from Kokkos 5.1, it fences its stream, and destroys one that it owns.
  if (owns_stream != (stream != nullptr))
    machine().violate("a space destroyed on a stream that may be dead, or without its own");
  if (owns_stream && stream != nullptr) machine().destroy_stream(stream);
  spoil_capture("destroying a space");
  wait_for(machine().all_work(device), "destroying a space");
  --Ledger::current.spaces;
}

void Space::bind(void* handle) noexcept {
  const std::lock_guard lock(machine().mutex);
  const auto next = machine().find(handle, device);
  if (!std::ranges::all_of(last_use,
                           [&](const Point& use) { return Machine::ordered(use, *next); })) {
    machine().violate("a space moved to another stream with its scratch in use");
  }
  stream = handle;
}

std::unique_ptr<detail::Driver> Sim::make_driver() { return std::make_unique<SimDriver>(); }

std::shared_ptr<Space> Sim::space_of(detail::InstanceBase& instance) {
  detail::SpaceObject& object = instance.retain_space();
  const auto* copy = dynamic_cast<ForeignCopy*>(&object);
  return {copy != nullptr ? copy->space.get() : static_cast<Space*>(&object), Release{&instance}};
}

detail::InstanceBase* Sim::instance_of(const std::shared_ptr<Space>& space) noexcept {
  const Release* release = std::get_deleter<Release>(space);
  return release != nullptr ? release->instance : nullptr;
}

detail::Ref<detail::InstanceBase> Sim::borrow_space(detail::RuntimeBase& runtime,
                                                    const std::shared_ptr<Space>& space,
                                                    const detail::Where& where) {
  const auto copy = [&](detail::Driver& driver) {
    return std::make_unique<ForeignCopy>(driver, space);
  };
  return runtime.borrow_space(space.get(), {space->device, space->stream}, copy, where);
}

}  // namespace tether::sim
