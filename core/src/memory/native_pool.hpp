// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "base/setting_values.hpp"
#include "device/context.hpp"

namespace tether::detail {

/// A driver memory pool that Tether created.
class NativePoolState final : public NativePoolBase {
 public:
  NativePoolState(DeviceContext& devices, int device, const Where& where)
      : NativePoolBase(devices, Kind::native_pool, device, where), m_driver(devices.driver) {
    const std::size_t cached = default_max_cached.bytes(devices.capacity(device));
    const DeviceScope scope(m_driver, device);
    m_native = m_driver.create_pool(cached);
  }

  void* native() const noexcept override { return m_native; }
  void retire() noexcept override {
    destroy_on(m_driver, device(), "destroying a native pool",
               [&] { m_driver.destroy_pool(m_native); });
  }

 private:
  Driver& m_driver;
  void* m_native = nullptr;
};

}  // namespace tether::detail
