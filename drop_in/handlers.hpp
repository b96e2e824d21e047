// SPDX-License-Identifier: Apache-2.0
#pragma once

// What the replaced calls do. CUDA's driver and HIP's runtime take their arguments in one order.

#include <cstring>

#include "cache.hpp"

namespace tether::drop_in {

template <Kind Of>
Status allocate(Cache& cache, const Call& call) {
  return cache.allocate(call, Of, 0);
}
template <Kind Of>
Status allocate_with_flags(Cache& cache, const Call& call) {
  return cache.allocate(call, Of, call.number(2));
}
inline Status free_on_device(Cache& cache, const Call& call) {
  return cache.free(call, [](Kind kind) { return kind != Kind::pinned; });
}
inline Status free_pinned(Cache& cache, const Call& call) {
  return cache.free(call, [](Kind kind) { return kind == Kind::pinned; });
}
inline Status free_in_stream(Cache& cache, const Call& call) {
  return cache.free(call, [](Kind /*kind*/) { return false; });
}

inline Status with_room(Cache& cache, const Call& call) { return cache.with_room(call); }
inline Status destroy_context(Cache& cache, const Call& call) {
  return cache.destroy_context(call);
}

inline Status memory_info(Cache& cache, const Call& call) {
  const Status status = call();
  if (status == success && call.arguments[0] != 0)
    *call.pointer<std::size_t>(0) += cache.returnable_bytes();
  return status;
}

/// For a call that leaves lasting state in the block at argument `Address`.
template <std::size_t Address>
Status change_block(Cache& cache, const Call& call) {
  cache.exclude(call.arguments[Address]);
  return call();
}

/// Reports the size that was asked. MPI libraries remember it under the block's buffer id, so the
/// block must not come back with another size.
template <std::size_t Size, std::size_t Address>
Status measure_block(Cache& cache, const Call& call) {
  const std::size_t asked = cache.exclude(call.arguments[Address]);
  const Status status = call();
  if (status == success && asked != 0 && call.arguments[Size] != 0)
    *call.pointer<std::size_t>(Size) = asked;
  return status;
}
inline void correct_attribute(Cache& cache, Attribute which, void* value, Word address) {
  if (which != Attribute::range_size) return;
  if (const std::size_t asked = cache.exclude(address))
    std::memcpy(value, &asked, cache.vendor.size_attribute_width());
}
inline Status get_attribute(Cache& cache, const Call& call) {
  const Status status = call();
  if (status == success)
    correct_attribute(cache, Attribute{call.number(1)}, call.pointer<void>(0), call.arguments[2]);
  return status;
}
inline Status get_attributes(Cache& cache, const Call& call) {
  const Status status = call();
  for (unsigned i = 0; status == success && i < call.number(0); ++i)
    correct_attribute(cache, call.pointer<Attribute>(1)[i], call.pointer<void*>(2)[i],
                      call.arguments[3]);
  return status;
}

/// In the variant of a call for per-thread default streams, null stands for the thread's stream.
template <bool PerThread>
Word stream_of(const Call& call) {
  return PerThread && call.arguments[0] == 0 ? 2 : call.arguments[0];
}
template <bool PerThread>
Status begin_capture(Cache& cache, const Call& call) {
  cache.begin_capture(stream_of<PerThread>(call));
  const Status status = call();
  if (status != success) cache.end_capture(stream_of<PerThread>(call));
  return status;
}
template <bool PerThread>
Status end_capture(Cache& cache, const Call& call) {
  const Status status = call();
  int capturing = 0;  // most failures end the capture too
  if (status != success)
    cache.vendor.functions.is_capturing(stream_of<PerThread>(call), &capturing);
  if (capturing == 0) cache.end_capture(stream_of<PerThread>(call));
  return status;
}
inline Status destroy_stream(Cache& cache, const Call& call) {
  const Status status = call();
  if (status == success) cache.end_capture(call.arguments[0]);
  return status;
}

}  // namespace tether::drop_in
