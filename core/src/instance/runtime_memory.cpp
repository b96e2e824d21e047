// SPDX-License-Identifier: Apache-2.0
// The calls of a back end that make pools, and choose the pool and the stream for a View.

#include <string>
#include <utility>

#include "instance/instance_state.hpp"
#include "instance/recording.hpp"
#include "memory/native_pool.hpp"

namespace tether::detail {

Ref<PoolBase> Runtime::create_pool(const PoolOptions& given, Source source, const Where& where) {
  constexpr const char* call = "tether::Pool";
  PoolOptions options = given;
  if (options.device == default_device) options.device = source.device;
  if (source.device != default_device && source.device != options.device) {
    fail(call, "the native pool is on device " + std::to_string(source.device) +
                   ", but the options name device " + std::to_string(options.device) +
                   ". Leave the device out of the options");
  }
  options.device = devices.use_device(options.device, call);
  if (devices.driver.traits().kind_for_views == MemoryKind::managed && !options.pinned) {
    options.managed = true;
    if (source.native_pool != nullptr) {
      fail(call,
           "this Kokkos is built for unified memory, and the host cannot reach the memory of a "
           "driver pool. Use Pool::create");
    }
  }
  auto pool =
      memory.with_room([&] { return devices.make<PoolState>(memory, options, source, where); });
  memory.collector.collect_quietly(TakeMark::if_none);
  memory.deferred.run_if_many();
  return pool;
}

Ref<NativePoolBase> Runtime::create_native_pool(int device, const Where& where) {
  device = devices.use_device(device, "tether::NativePool::create");
  auto pool =
      memory.with_room([&] { return devices.make<NativePoolState>(devices, device, where); });
  memory.collector.collect_quietly(TakeMark::if_none);
  return pool;
}

void* Runtime::default_native_pool(int& device) {
  device = devices.use_device(device, "tether::NativePoolRef::device_default");
  const DeviceScope scope(*m_driver, device);
  return m_driver->default_pool();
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
  if (view.ordered && placed && view.placement.in_order &&
      devices.process.alive(Phase::instances)) {
    request.kernels_only = true;
    auto* own = static_cast<InstanceState*>(view.instance);
    if (own != nullptr) return own->take_ordered(*pool, request, call);
    return borrow(view.placement, nullptr, /*with_space=*/false, {})
        ->take_ordered(*pool, request, call);
  }
  if (Recording* recording = Recording::current()) return recording->allocate(*pool, request, call);
  request.capturing = placed && devices.capturing(view.placement.stream, device);
  if (m_driver->traits().paces && !request.capturing)
    m_driver->pace_view(view.placement.stream, view.bytes);
  return pool->allocate(request, call);
}

}  // namespace tether::detail
