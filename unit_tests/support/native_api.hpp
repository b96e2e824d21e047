#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

namespace tether::test {

/// What an application does with a back end's own API, behind Tether's back.
class NativeApi {
 public:
  virtual ~NativeApi() = default;

  /// Why the back end cannot run here, or nothing.
  virtual std::string missing() = 0;

  virtual void* create_stream(int priority) = 0;
  virtual void destroy_stream(void* stream) = 0;
  virtual void synchronize(void* stream) = 0;
  virtual void callback(void* stream, std::function<void()> function) = 0;
  virtual void fill(void* stream, void* data, unsigned char value, std::size_t bytes) = 0;
  virtual void copy(void* stream, void* to, const void* from, std::size_t bytes) = 0;

  virtual void* allocate(std::size_t bytes, bool pinned) = 0;
  virtual void free(void* data, bool pinned) = 0;

  // For the benchmarks.
  virtual std::string device_name() = 0;
  /// What the process has taken from the heap, or all processes from the card.
  virtual std::size_t bytes_in_use() = 0;
  virtual void* allocate_async(void* stream, std::size_t bytes) = 0;
  virtual void free_async(void* stream, void* data) = 0;
  /// The driver's pool keeps all its memory while the result lives.
  virtual std::shared_ptr<void> keep_async_memory() { return nullptr; }

  // GPUs only.
  virtual void begin_capture(void* /*stream*/) {}
  /// Returns an executable graph. The graph itself is destroyed.
  virtual void* end_capture(void* /*stream*/) { return nullptr; }
  virtual void launch_graph(void* /*graph*/, void* /*stream*/) {}
  virtual void destroy_graph(void* /*graph*/) {}
};

template <class B>
NativeApi& native_api();

}  // namespace tether::test
