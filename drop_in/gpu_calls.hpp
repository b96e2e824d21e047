#pragma once

// What the replaced calls do, for both vendors. Include the vendor's header first, and define
// TETHER_GPU(name) to put its prefix on a name, and TETHER_GPU_DRIVER as its driver's factory.
// Each function takes the vendor's own call, to pass on to.

#include <cstddef>
#include <cstdint>

#include "device/driver.hpp"
#include "process.hpp"

namespace tether::detail {
std::unique_ptr<Driver> TETHER_GPU_DRIVER();
}

namespace {

using tether::detail::DropIn;
using tether::detail::MemoryKind;
using Outcome = DropIn::Outcome;
using Status = TETHER_GPU(Error_t);
using Stream = TETHER_GPU(Stream_t);
constexpr Status success = TETHER_GPU(Success);

DropIn& drop_in() noexcept {
  static DropIn& instance = []() -> DropIn& {
    static_cast<void>(TETHER_GPU(PeekAtLastError)());  // starts the runtime, to end after Tether
    return tether::detail::make_drop_in(&tether::detail::TETHER_GPU_DRIVER);
  }();
  return instance;
}

/// Only the vendor can set the last error, so each error comes from a call that must fail that way.
void* invalid_pointer() noexcept {
  return reinterpret_cast<void*>(1);
}  // NOLINT(performance-no-int-to-ptr)
Status out_of_memory() noexcept {
  const tether::detail::DirectCalls direct;
  void* none = nullptr;
  return TETHER_GPU(Malloc)(&none, std::size_t{1} << 60U);
}

/// For an allocator that the pools do not serve, but may be in the way of.
template <class Original, class... Args>
Status with_room(Original original, Args... args) noexcept {
  const bool clean = TETHER_GPU(PeekAtLastError)() == success;
  const Status status = original(args...);
  if (status != TETHER_GPU(ErrorMemoryAllocation) || !drop_in().make_room()) return status;
  if (clean) static_cast<void>(TETHER_GPU(GetLastError)());
  return original(args...);
}

/// Unless the flags are `plain`, the pools' memory would not do.
template <class Original, class... Flags>
Status allocate(MemoryKind kind, bool plain, Original original, void** data, std::size_t bytes,
                Flags... flags) noexcept {
  // A pool that runs out clears the last error, which may be one that the program has yet to read.
  if (!plain || TETHER_GPU(PeekAtLastError)() != success) {
    drop_in().count_passed_on();
  } else if (const Outcome outcome = drop_in().allocate(data, bytes, kind);
             outcome == Outcome::done) {
    return success;
  } else if (outcome == Outcome::out_of_memory) {
    *data = nullptr;
    return out_of_memory();
  }
  return with_room(original, data, bytes, flags...);
}

template <class Original, class... OnStream>
Status release(DropIn::Frees frees, Original original, void* data, OnStream... stream) noexcept {
  Status fenced = success;
  if (sizeof...(stream) == 0 && data != nullptr)
    drop_in().fence_if_asked([&] { fenced = TETHER_GPU(DeviceSynchronize)(); });
  const Outcome outcome = drop_in().free(data, frees);
  if (outcome == Outcome::done) return fenced;
  return original(outcome == Outcome::invalid ? invalid_pointer() : data, stream...);
}

template <class Original>
Status memory_info(Original original, std::size_t* unused, std::size_t* total) noexcept {
  const Status status = original(unused, total);
  if (status == success && unused != nullptr) *unused += drop_in().unused_bytes();
  return status;
}

template <class Original, class Handle>
Status export_memory(Original original, Handle* handle, void* data) noexcept {
  return original(handle, drop_in().may_export(data) ? data : invalid_pointer());
}

template <class Original>
Status reset(Original original) noexcept {
  drop_in().before_reset();
  return original();
}

/// What a null stream means in the calls of a program that is built for per-thread streams.
[[maybe_unused]] Stream own_if_null(Stream stream) noexcept {
  return stream != nullptr ? stream : TETHER_GPU(StreamPerThread);
}

template <class Original, class... Args>
Status begin_capture(Original original, Stream stream, Args... args) noexcept {
  drop_in().begin_capture(stream, stream == TETHER_GPU(StreamPerThread));
  const Status status = original(stream, args...);
  if (status != success) drop_in().end_capture(stream);
  return status;
}

template <class Original, class Graph>
Status end_capture(Original original, Stream stream, Graph* graph) noexcept {
  const Status status = original(stream, graph);
  auto state = TETHER_GPU(StreamCaptureStatusNone);
  // Most failures end the capture too.
  if (status != success) static_cast<void>(TETHER_GPU(StreamIsCapturing)(stream, &state));
  if (state == TETHER_GPU(StreamCaptureStatusNone)) drop_in().end_capture(stream);
  return status;
}

template <class Original>
Status destroy_stream(Original original, Stream stream) noexcept {
  const Status status = original(stream);
  if (status == success) drop_in().end_capture(stream);
  return status;
}

}  // namespace
