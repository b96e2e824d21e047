#include <tether/detail/upstream.hpp>

#include "runtime/runtime.hpp"

namespace tether::detail {

NativePoolState::NativePoolState(Runtime& runtime, int device, const Where& where)
    : Object(runtime, Kind::native_pool, device, where) {
  const DeviceScope scope(runtime.driver, device);
  m_native = runtime.driver.create_pool();
}

Ref<NativePoolState> NativePoolState::create(Runtime& runtime, int device, const Where& where) {
  device = runtime.use_device(device, "tether::NativePool::create");
  auto pool = runtime.make<NativePoolState>(device, where);
  runtime.collector.collect_quietly(Close::if_idle);
  return pool;
}

void* NativePoolState::device_default(Runtime& runtime, int& device) {
  device = runtime.use_device(device, "tether::NativePoolRef::device_default");
  const DeviceScope scope(runtime.driver, device);
  return runtime.driver.default_pool();
}

void NativePoolState::retire() noexcept {
  Driver& driver = runtime().driver;
  destroy_on(driver, device(), "destroying a native pool", [&] { driver.destroy_pool(m_native); });
}

}  // namespace tether::detail
