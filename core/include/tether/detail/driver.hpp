#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <tether/options.hpp>

namespace tether::detail {

enum class StreamClass : std::uint8_t { ordinary, null, per_thread };

/// Something of any type that Tether owns until it destroys it.
struct Payload {
  Payload() = default;
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  virtual ~Payload() = default;
};

class InstanceState;

/// A Kokkos GPU execution space. Making one is slow, and destroying one waits for the device.
struct SpaceObject : Payload {
  /// Moves it, with its scratch memory, to another stream of its device.
  virtual void bind(void* stream) noexcept = 0;
  /// Equal for all copies of the space.
  virtual const void* identity() const noexcept = 0;

  InstanceState* holder = nullptr;
};

struct DriverTraits {
  const char* name = "";
  int device_count = 1;
  bool stream_ids = false;             ///< stream_id() works.
  bool native_marks = false;           ///< record_mark() works; otherwise a thread takes marks.
  bool events_outlive_streams = true;  ///< False on AMD.
  bool graph_ownership = false;        ///< give_to_graph() works.
  bool space_objects = false;          ///< make_space() works.
  bool host_memory = false;            ///< The host can write all memory, and frees never wait.
  bool work_holds_views = false;       ///< Queued kernels count as holders of their Views.
  bool poisons = false;                ///< A memory checker wants to hear of free blocks.
};

/// The calls that a back end supplies. Each throws an Error that names the native call.
/// Apart from the queries of a given stream or event, the core first makes the device current.
class Driver : public Payload {
 public:
  const DriverTraits& traits() const noexcept { return m_traits; }

  virtual int current_device() = 0;
  virtual int kokkos_device() { return current_device(); }
  virtual void set_device(int device) = 0;
  virtual void synchronize_device() = 0;

  virtual void* create_stream(const StreamOptions& options) = 0;
  virtual void destroy_stream(void* stream) = 0;
  /// Leaves the device at default_device if the driver cannot tell.
  virtual StreamOptions describe_stream(void* stream) = 0;
  virtual std::uint64_t stream_id(void* stream) = 0;
  virtual bool stream_idle(void* stream) = 0;
  virtual bool capturing(void* stream) = 0;
  virtual void synchronize_stream(void* stream) = 0;
  virtual void stream_wait(void* stream, void* event) = 0;
  /// Tether is done with this idle stream: forget whatever refers to its work.
  virtual void settle_stream(void* /*stream*/) {}

  virtual void* create_event() = 0;
  virtual void destroy_event(void* event) = 0;
  virtual void record_event(void* event, void* stream) = 0;
  /// Makes `event` stand for all work submitted so far on the current device.
  virtual void record_mark(void* event) = 0;
  virtual bool event_done(void* event) = 0;
  virtual void synchronize_event(void* event) = 0;

  virtual std::size_t device_capacity() = 0;
  /// Returns 256-byte-aligned memory, or null when there is none left.
  virtual void* allocate(std::size_t bytes, bool pinned) = 0;
  virtual void deallocate(void* data, bool pinned) = 0;
  virtual void poison(void* /*data*/, std::size_t /*bytes*/, bool /*poisoned*/) noexcept {}

  virtual void* create_pool() = 0;
  virtual void destroy_pool(void* pool) = 0;
  virtual void* default_pool() = 0;
  /// Like allocate() and deallocate(), in the order of `stream`.
  virtual void* allocate_from(void* pool, std::size_t bytes, void* stream) = 0;
  virtual void deallocate_to_pool(void* data, void* stream) = 0;

  /// Calls `release(object)` once the graph that `stream` captures and its executables are gone.
  /// If it throws, it has called `release` or will.
  virtual void give_to_graph(void* stream, void (*release)(void*), void* object) = 0;

  /// The new object is on the null stream, where its initialisation may still be queued.
  virtual std::unique_ptr<SpaceObject> make_space() { return nullptr; }

  /// Lets work advance between two polls.
  virtual void pause();
  /// Destroys what finished work has left behind. This may run user code.
  virtual void reap(bool /*of_all_threads*/) {}
  /// Gives back the driver's own caches, and with `last` its threads.
  virtual void trim(bool /*last*/) {}

 protected:
  DriverTraits m_traits;
};

/// Drivers clamp a bad priority in silence, so create_stream() calls this.
void require_priority(int priority, int most_urgent, int least_urgent);

/// Makes a device current for a scope.
class DeviceScope {
 public:
  DeviceScope(Driver& driver, int device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  Driver& m_driver;
  int m_previous = default_device;
};

}  // namespace tether::detail
