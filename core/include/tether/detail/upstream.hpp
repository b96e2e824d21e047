#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <tether/detail/driver.hpp>
#include <tether/detail/gauge.hpp>
#include <tether/detail/object.hpp>
#include <unordered_map>

namespace tether::detail {

/// A driver memory pool that Tether created.
class NativePoolState final : public Object {
 public:
  NativePoolState(Runtime& runtime, int device, const Where& where);
  static Ref<NativePoolState> create(Runtime& runtime, int device, const Where& where);
  /// The device's own pool. Resolves `device`.
  static void* device_default(Runtime& runtime, int& device);

  void* native() const noexcept { return m_native; }
  void retire() noexcept override;

 private:
  void* m_native = nullptr;
};

/// Where slabs come from. With nothing set, that is the driver's plain allocator.
struct Source {
  void* native_pool = nullptr;
  int device = default_device;
  Ref<NativePoolState> owner;
  std::function<void*(std::size_t)> allocate;
  std::function<void(void*, std::size_t)> free;
};

/// Owns a pool's slabs, within its limit, and frees those that are left when it is destroyed.
class Upstream final : public Payload {
 public:
  Upstream(Runtime& runtime, const PoolOptions& options, Source source);
  ~Upstream() override;

  /// Returns null if the limit or the source refuses.
  void* allocate(std::size_t bytes);
  void free(void* slab) noexcept;

  /// The bytes left below the limit.
  std::size_t room();
  /// Whether no amount of freeing could make room for `bytes`.
  bool can_never_give(std::size_t bytes) const;
  bool is_users() const noexcept { return static_cast<bool>(m_source.allocate); }
  bool free_waits_for_device() const noexcept;
  const Gauge& reserved() const noexcept { return m_reserved; }

 private:
  void* call_allocate(std::size_t bytes);
  void* call_users_allocate(std::size_t bytes);
  void call_free(void* slab, std::size_t bytes) noexcept;

  Runtime& m_runtime;
  PoolOptions m_options;
  Source m_source;
  void* m_stream = nullptr;
  Gauge m_reserved;
  std::mutex m_mutex;
  std::size_t m_claimed = 0;  // reserved, or being allocated
  std::unordered_map<void*, std::size_t> m_slabs;
};

}  // namespace tether::detail
