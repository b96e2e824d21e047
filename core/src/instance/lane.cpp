#include <string>
#include <tether/detail/handle.hpp>
#include <tether/detail/lane.hpp>
#include <tether/error.hpp>
#include <utility>

#include "collect/kept.hpp"
#include "runtime/runtime.hpp"

namespace tether::detail {
namespace {

Ref<Lane> make_lane(Runtime& runtime, void* native, const StreamOptions& options, Origin origin,
                    const Where& where, std::shared_ptr<SpaceObject> foreign = {}) {
  return runtime.make<Lane>(runtime.make<StreamState>(native, options, origin), std::move(foreign),
                            where);
}

}  // namespace

Lane::Lane(Runtime& runtime, Ref<StreamState> stream, std::shared_ptr<SpaceObject> foreign,
           const Where& where) noexcept
    : Object(runtime, Kind::lane, stream->device(), where),
      m_stream(std::move(stream)),
      m_foreign(std::move(foreign)) {}

void Lane::collect_before_making(Runtime& runtime, const char* call) {
  // Like the cap on pending bytes: a loop of short-lived instances must not outrun its work.
  constexpr std::size_t max_dropped_lanes = 256;
  runtime.collector.collect_quietly(Close::if_idle);
  const auto too_many = [&] { return runtime.dropped_lanes.load() > max_dropped_lanes; };
  if (too_many()) runtime.collector.collect(Close::if_any);
  if (too_many()) {
    const kokkos::FenceEvent event("Tether::wait_for_dropped_instances");
    const std::uint64_t epoch = runtime.collector.next_epoch();
    while (too_many() && runtime.collector.finished_epoch() < epoch &&
           runtime.collector.wait_for_any()) {
    }
    runtime.collector.collect(Close::if_any);
  }
  // A destructor that has just run may have called finalize.
  if (!runtime.registry.alive(Phase::instances)) fail_finalized(call);
}

Ref<Lane> Lane::create(Runtime& runtime, StreamOptions options, const Where& where) {
  constexpr const char* call = "tether::Stream::create";
  options.device = runtime.use_device(options.device, call);
  // Seeing GPU work finished costs more than all the rest, so one mark answers for many lanes.
  const bool in_batches = runtime.marks.native() && !runtime.driver.traits().host_memory;
  if (!in_batches || runtime.created_lanes++ % SpareLanes::capacity == 0) {
    collect_before_making(runtime, call);
  }
  if (Lane* spare = runtime.spare_lanes.take(options)) {
    spare->revive(where);
    return Ref<Lane>::adopt(spare);
  }
  return make_lane(runtime, runtime.streams.create(options), options, Origin::created, where);
}

Ref<Lane> Lane::adopt(Runtime& runtime, void* native, const Where& where) {
  constexpr const char* call = "tether::Stream::adopt";
  if (runtime.driver.capturing(native)) {
    fail(call, "the stream is capturing a graph. Adopt it before or after the capture");
  }
  StreamOptions options = runtime.driver.describe_stream(native);
  options.device = runtime.use_device(options.device, call);
  if (!runtime.streams.adopt(native)) {
    fail(call, "the stream is already adopted. Copy the Stream that owns it instead");
  }
  Ref<Lane> lane = make_lane(runtime, native, options, Origin::adopted, where);
  runtime.collector.collect_quietly(Close::if_idle);
  return lane;
}

Ref<Lane> Lane::borrow(Runtime& runtime, void* native, int device, bool capturing,
                       std::shared_ptr<SpaceObject> foreign) {
  StreamOptions options;
  if (native != nullptr && !capturing) options = runtime.driver.describe_stream(native);
  if (options.device == default_device) options.device = device;
  options.device = runtime.use_device(options.device, "tether::Instance");
  return make_lane(runtime, native, options, Origin::borrowed, {}, std::move(foreign));
}

void Lane::park(std::shared_ptr<SpaceObject> space) {
  const std::lock_guard lock(m_mutex);
  m_parked.push_back(std::move(space));
}

std::shared_ptr<SpaceObject> Lane::unpark() noexcept {
  const std::lock_guard lock(m_mutex);
  if (m_parked.empty()) return nullptr;
  std::shared_ptr<SpaceObject> space = std::move(m_parked.back());
  m_parked.pop_back();
  return space;
}

void Lane::release_unused() {
  m_resources.release_unused();
  while (auto space = unpark()) runtime().make<Kept>(box(std::move(space)), *m_stream);
}

void Lane::clear() noexcept {
  m_resources.clear();
  m_parked.clear();
  m_foreign.reset();
}

void Lane::dropped() noexcept {
  m_was_last_holder = m_stream->holders() == 1;
  runtime().dropped_lanes.fetch_add(1, std::memory_order_relaxed);
  Object::dropped();
}

void Lane::retire() noexcept { clear(); }

void Lane::dispose() noexcept {
  runtime().dropped_lanes.fetch_sub(1, std::memory_order_relaxed);
  // Resources hold the stream, so its last holder has none. Settling may report an error, and
  // the handler may call finalize.
  const bool reusable = m_was_last_holder && usable() && m_stream->recycle() && usable();
  if (!reusable || !runtime().spare_lanes.give(*this)) end();
}

void Lane::end() noexcept {
  // The stream needs no wait of its own unless a workspace outlived the lane's wait.
  if (m_was_last_holder) m_stream->set_finished();
  Object::dispose();
}

}  // namespace tether::detail
