// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>

namespace tether::test {

/// Any back end's native stream, for the length of a call.
class AnyStream {
 public:
  AnyStream(void* stream) noexcept : m_handle(stream) {}
  template <class Counted>
    requires std::is_class_v<Counted>
  AnyStream(const Counted& stream) noexcept : m_handle(const_cast<Counted*>(&stream)) {}
  operator void*() const noexcept { return m_handle; }

 private:
  void* m_handle;
};

/// What an application does with a back end's own API, behind Tether's back.
class NativeApi {
 public:
  virtual ~NativeApi() = default;

  /// Why the back end cannot run here, or nothing.
  virtual std::string missing() = 0;

  /// A counted stream comes on the heap.
  virtual void* create_stream(int priority) = 0;
  virtual void destroy_stream(AnyStream stream) = 0;
  virtual void synchronize(AnyStream stream) = 0;
  virtual void callback(AnyStream stream, std::function<void()> function) = 0;
  virtual void fill(AnyStream stream, void* data, unsigned char value, std::size_t bytes) = 0;
  virtual void copy(AnyStream stream, void* to, const void* from, std::size_t bytes) = 0;

  virtual void* allocate(std::size_t bytes, bool pinned) = 0;
  virtual void free(void* data, bool pinned) = 0;

  // For the benchmarks.
  virtual std::string device_name() = 0;
  /// What the process has taken from the heap, or all processes from the card.
  virtual std::size_t bytes_in_use() = 0;
  virtual void* allocate_async(AnyStream stream, std::size_t bytes) = 0;
  virtual void free_async(AnyStream stream, void* data) = 0;
  /// The driver's pool keeps all its memory while the result lives.
  virtual std::shared_ptr<void> keep_async_memory() { return nullptr; }

  // GPUs only.
  virtual void begin_capture(AnyStream /*stream*/) {}
  /// Returns an executable graph. The graph itself is destroyed.
  virtual void* end_capture(AnyStream /*stream*/) { return nullptr; }
  virtual void launch_graph(void* /*graph*/, AnyStream /*stream*/) {}
  virtual void destroy_graph(void* /*graph*/) {}
};

template <class B>
NativeApi& native_api();

template <class B>
typename B::native_stream create_stream(int priority = 0) {
  using Native = typename B::native_stream;
  void* const stream = native_api<B>().create_stream(priority);
  if constexpr (std::is_pointer_v<Native>) {
    return static_cast<Native>(stream);
  } else {
    return *std::unique_ptr<Native>(static_cast<Native*>(stream));
  }
}

}  // namespace tether::test
