// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <utility>

namespace tether::detail {

class DeviceContext;
class StreamState;

using Where = std::source_location;

/// In the order of teardown.
enum class Kind : std::uint8_t {
  kept,
  graph,
  instance,
  resource,
  block,
  pool,
  native_pool,
  event,
  stream_resources,
  stream
};

/// The work that must finish before an object with no references left can be retired.
struct Dependency {
  bool any = false;
  /// The only stream that used the object, if Tether owns that stream. Null means all streams.
  StreamState* stream = nullptr;
};

/// A reference-counted object. Releasing the last reference only puts the object in a queue. Once
/// its work has finished, the collector calls retire() and deletes it. Finalize calls retire() even
/// on objects that are still held; those are deleted when their last reference is released.
class Object {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  void retain() noexcept { m_count.fetch_add(1, std::memory_order_relaxed); }
  /// Returns false if the last reference has already been released.
  bool try_retain() noexcept;
  void release() noexcept {
    if (m_count.fetch_sub(1, std::memory_order_acq_rel) == 1) dropped();
  }
  std::size_t holders() const noexcept { return m_count.load(std::memory_order_acquire); }

  Kind kind() const noexcept { return m_kind; }
  int device() const noexcept { return m_device; }
  const Where& where() const noexcept { return m_where; }

  /// False once finalize has torn down objects of this kind.
  bool usable() const noexcept;

  virtual Dependency dependency() noexcept { return {}; }
  /// Releases the native objects and the user's objects that this one owns. Runs once, with no lock
  /// held.
  virtual void retire() noexcept {}
  /// Whether dispose() runs no user code and makes no driver call.
  virtual bool plain() const noexcept { return false; }
  /// Destroys or recycles an object that has no references left and whose work has finished.
  virtual void dispose() noexcept;

  Object(DeviceContext& devices, Kind kind, int device, const Where& where) noexcept;

 protected:
  /// Called when the last reference is released. Must make no driver call and take no lock, because
  /// it may run in a stream callback or a forked child.
  virtual void dropped() noexcept;
  /// Sets the reference count of a recycled object back to one.
  void revive(const Where& where) noexcept;
  void disown() noexcept { m_count.store(0, std::memory_order_relaxed); }

 private:
  friend class ObjectQueue;
  friend class DropQueue;
  friend class LiveObjects;

  std::atomic<std::size_t> m_count{1};
  DeviceContext& m_owner;
  Object* m_next = nullptr;
  std::size_t m_live_index = SIZE_MAX;
  std::uint64_t m_birth;
  Where m_where;
  int m_device;
  Kind m_kind;
};

/// A counted pointer to an Object.
template <class T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T& object) noexcept : m_object(&object) { object.retain(); }
  Ref(const Ref& other) noexcept : m_object(other.m_object) {
    if (m_object != nullptr) m_object->retain();
  }
  Ref(Ref&& other) noexcept : m_object(other.leak()) {}
  template <std::derived_from<T> Derived>
  Ref(Ref<Derived>&& other) noexcept : m_object(other.leak()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(m_object, other.m_object);
    return *this;
  }
  ~Ref() {
    if (m_object != nullptr) m_object->release();
  }

  /// Takes over a reference that the caller already has, without incrementing the count.
  static Ref adopt(T* object) noexcept {
    Ref ref;
    ref.m_object = object;
    return ref;
  }
  /// Gives the reference to the caller, without decrementing the count.
  T* leak() noexcept { return std::exchange(m_object, nullptr); }

  T* get() const noexcept { return m_object; }
  T* operator->() const noexcept { return get(); }
  T& operator*() const noexcept { return *get(); }
  explicit operator bool() const noexcept { return m_object != nullptr; }
  bool operator==(const Ref&) const = default;

 private:
  T* m_object = nullptr;
};

}  // namespace tether::detail
