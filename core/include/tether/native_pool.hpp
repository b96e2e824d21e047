// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <tether/backend.hpp>
#include <tether/detail/handle.hpp>

namespace tether {

/// A non-owning reference to a driver memory pool, such as a cudaMemPool_t. It is a plain value,
/// and no member function waits.
template <Backend B = DefaultBackend>
class NativePoolRef : public detail::Hashable {
 public:
  using native_type = typename B::native_pool;

  NativePoolRef() = default;
  explicit NativePoolRef(native_type native, int device = default_device) noexcept
      : m_native(native), m_device(device) {}

  /// The driver's default pool for `device`. Throws Error if the device does not exist, and on the
  /// host and SYCL back ends, which have no driver pools.
  static NativePoolRef device_default(int device = default_device) {
    auto& runtime = detail::runtime_of<B>("tether::NativePoolRef::device_default");
    void* native = runtime.default_native_pool(device);
    return NativePoolRef(static_cast<native_type>(native), device);
  }

  bool valid() const noexcept { return m_native != nullptr; }
  /// The device that was given, or default_device.
  int device() const noexcept { return m_device; }
  /// Throws Error unless valid().
  native_type native() const {
    if (!valid()) detail::fail_empty("tether::NativePoolRef::native");
    return m_native;
  }

  friend bool operator==(const NativePoolRef& a, const NativePoolRef& b) noexcept {
    return a.m_native == b.m_native;
  }

 private:
  friend struct detail::Access;
  std::size_t hash() const noexcept { return std::hash<native_type>{}(m_native); }

  native_type m_native = nullptr;
  int m_device = default_device;
};

/// A reference-counted owner of a driver memory pool, such as a cudaMemPool_t. The driver pool is
/// destroyed once no handle is left and Tether has freed the memory that it took from that pool. A
/// NativePool cannot adopt an existing pool, so it never destroys a device's default pool. Threads
/// may share one.
template <Backend B = DefaultBackend>
class NativePool : public detail::Handle<detail::NativePoolBase> {
 public:
  using native_type = typename B::native_pool;

  NativePool() = default;

  /// Waits only if the device is out of memory. Throws Error if the device does not exist, and on
  /// the host and SYCL back ends, which have no driver pools.
  static NativePool create(int device = default_device,
                           const detail::Where& where = detail::Where::current()) {
    return detail::Access::make<NativePool>(
        detail::runtime_of<B>("tether::NativePool::create").create_native_pool(device, where));
  }

  /// Both throw Error unless valid().
  NativePoolRef<B> ref() const {
    const detail::NativePoolBase& state = use("tether::NativePool::ref");
    return NativePoolRef<B>(static_cast<native_type>(state.native()), state.device());
  }
  native_type native() const { return ref().native(); }
};

}  // namespace tether
