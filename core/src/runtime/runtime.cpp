#include "runtime/runtime.hpp"

#include <string>
#include <utility>

#include "base/drop_watch.hpp"
#include "collect/wait.hpp"
#include "instance/instance_state.hpp"

namespace tether::detail {

Runtime::Runtime(Process& process, CaptureGate& gate, std::unique_ptr<Driver> driver,
                 const Settings& settings)
    : m_driver(std::move(driver)),
      domain(process),
      devices(domain, *m_driver, gate, settings.thread_marks),
      memory(devices, settings, [this] { release_unused(); }),
      instances(memory) {
  // Marks must cover Kokkos's device, since its default instance may use any View.
  if (m_driver->traits().space_objects) devices.marks.use_device(m_driver->kokkos_device());
}

void Runtime::release_unused() {
  devices.outside_capture("tether::release_unused", [&] {
    const auto logged = devices.log_wait("Tether::release_unused");
    Wait wait(devices, memory.collector, "");
    wait.as_part_of_logged_wait().drain();
    DropWatch watch;
    do {
      const std::uint64_t drops = DropWatch::drops_by_this_thread();
      instances.release_unused();
      memory.release_after_work(wait);
      memory.deferred.run();
      if (drops != DropWatch::drops_by_this_thread()) wait.drain();
    } while (watch.take() && !devices.gate.closed());
    for (const Ref<PoolState>& pool : memory.pools()) pool->trim();
    memory.deferred.run();
    instances.spaces.trim();
    devices.events.trim();
    devices.streams.trim();
    m_driver->trim(false);
  });
}

Ref<StreamBase> Runtime::create_stream(const StreamOptions& options, const Where& where) {
  return instances.create_stream(options, where);
}

Ref<StreamBase> Runtime::adopt_stream(void* native, const Where& where) {
  return instances.adopt_stream(native, where);
}

Ref<InstanceBase> Runtime::create_instance(const StreamOptions& options, PoolBase* pool,
                                           const Where& where) {
  return instances.create(options, static_cast<PoolState*>(pool), where);
}

Ref<InstanceBase> Runtime::borrow_stream(const Placement& stream, PoolBase* pool,
                                         const Where& where) {
  return instances.borrow(stream, static_cast<PoolState*>(pool), /*with_space=*/true, where);
}

Ref<InstanceBase> Runtime::borrow_space(const void* identity, const Placement& placement,
                                        const SpaceCopier& copy, const Where& where) {
  return instances.borrow_space(identity, placement, copy, where);
}

Ref<NativePoolBase> Runtime::create_native_pool(int device, const Where& where) {
  return memory.create_native_pool(device, where);
}

void* Runtime::default_native_pool(int& device) {
  device = devices.use_device(device, "tether::NativePoolRef::device_default");
  const DeviceScope scope(*m_driver, device);
  return m_driver->default_pool();
}

Ref<PoolBase> Runtime::create_pool(const PoolOptions& options, Source source, const Where& where) {
  return memory.create_pool(options, std::move(source), where);
}

Ref<PoolBase> Runtime::default_pool(int device) {
  Ref<PoolState> holder;
  device = devices.use_device(device, "tether::default_pool");
  return Ref<PoolBase>(memory.default_pools.get(device, m_driver->traits().kind_for_views, holder));
}

Ref<BlockBase> Runtime::allocate_view(const ViewRequest& view) {
  constexpr const char* call = "tether::MemorySpace";
  const bool placed = view.placement.device != default_device;
  auto* pool = static_cast<PoolState*>(view.pool);
  const int device =
      pool == nullptr || placed ? devices.use_device(view.placement.device, call) : 0;
  Ref<PoolState> holder;
  if (pool == nullptr) {
    pool = &memory.default_pools.get(
        device, view.kind == MemoryKind::device ? m_driver->traits().kind_for_views : view.kind,
        holder);
  } else if (placed && device != pool->device() &&
             (view.kind == MemoryKind::device || !m_driver->traits().portable_memory)) {
    fail(call, "the pool for " + quote(view.label) + " is on device " +
                   std::to_string(pool->device()) + ", but the execution space is on device " +
                   std::to_string(device) + ". Use one device for both");
  }
  Request request{.bytes = view.bytes, .label = view.label, .placement = view.placement};
  if (view.ordered && placed && view.placement.in_order && domain.process.alive(Phase::instances)) {
    request.kernels_only = true;
    auto* own = static_cast<InstanceState*>(view.instance);
    if (own != nullptr) return own->take_ordered(*pool, request, call);
    return instances.borrow(view.placement, nullptr, /*with_space=*/false, {})
        ->take_ordered(*pool, request, call);
  }
  request.capturing = placed && devices.capturing(view.placement.stream, device);
  Ref<Block> block = pool->allocate(request, call);
  pool->count_view(*block);
  return block;
}

}  // namespace tether::detail
