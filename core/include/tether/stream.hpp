// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <tether/backend.hpp>
#include <tether/detail/handle.hpp>
#include <tether/error.hpp>

namespace tether {

/// A reference-counted owner of a native stream. The stream is destroyed, or kept for reuse, once
/// nothing holds it and its work has finished. Threads may share a Stream.
template <Backend B = DefaultBackend>
class Stream : public detail::Handle<detail::StreamBase> {
 public:
  using native_type = typename B::native_stream;

  Stream() = default;

  /// Waits as Instance::create does. Throws Error for a device or priority that does not exist.
  static Stream create(const StreamOptions& options = {},
                       const detail::Where& where = detail::Where::current()) {
    return detail::Access::make<Stream>(
        detail::runtime_of<B>("tether::Stream::create").create_stream(options, where));
  }

  /// Takes ownership of `native`, without waiting. Throws Error if it is the null, legacy or
  /// per-thread stream, is an out-of-order SYCL queue, is capturing a graph, or already belongs to
  /// Tether. After an exception the caller still owns the stream.
  static Stream adopt(const native_type& native,
                      const detail::Where& where = detail::Where::current()) {
    constexpr const char* call = "tether::Stream::adopt";
    if (B::classify(native) != detail::StreamClass::ordinary) {
      detail::fail(call,
                   "the null, legacy and per-thread streams cannot be owned. Pass a stream that "
                   "you created, or borrow the null stream with StreamRef");
    }
    return detail::Access::make<Stream>(detail::runtime_of<B>(call).adopt_stream(
        detail::Opaque<native_type>(native).handle(), where));
  }

  /// Throws Error unless valid().
  native_type native() const {
    return detail::Opaque<native_type>::native(use("tether::Stream::native").native());
  }
};

/// A non-owning reference to a native stream. It is a plain value, and makes no driver call.
template <Backend B = DefaultBackend>
class StreamRef : public detail::Hashable {
 public:
  using native_type = typename B::native_stream;

  StreamRef() = default;

  /// The legacy stream is treated as the null stream. Throws Error for the per-thread stream and
  /// for an out-of-order SYCL queue. In a program built for per-thread default streams, also throws
  /// for the null and legacy streams.
  explicit StreamRef(const native_type& native, int device = default_device)
      : m_native(native), m_device(device) {
    const detail::StreamClass kind = B::classify(native);
    m_is_null = kind == detail::StreamClass::null;
    if (m_is_null) m_native.emplace();
    if (kind == detail::StreamClass::per_thread) {
      detail::fail("tether::StreamRef",
                   "the per-thread stream is a different stream on each thread. In a program built "
                   "with --default-stream per-thread, the null and legacy streams may turn into "
                   "it. Create a stream, and pass that");
    }
  }

  bool valid() const noexcept { return m_native.has_value(); }
  /// The device that was given, or default_device.
  int device() const noexcept { return m_device; }
  /// Throws Error unless valid().
  native_type native() const {
    if (!m_native) detail::fail_empty("tether::StreamRef::native");
    return *m_native;
  }

  friend bool operator==(const StreamRef& a, const StreamRef& b) noexcept {
    // Each device has a null stream of its own.
    return a.m_native == b.m_native && (!a.m_is_null || a.m_device == b.m_device);
  }

 private:
  friend struct detail::Access;
  std::size_t hash() const noexcept { return std::hash<std::optional<native_type>>{}(m_native); }

  std::optional<native_type> m_native;
  int m_device = default_device;
  bool m_is_null = false;
};

}  // namespace tether
