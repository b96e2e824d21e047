// SPDX-License-Identifier: Apache-2.0
#pragma once

// What the replaced calls do. CUDA's driver and HIP's runtime take their arguments in one order.

#include <cstring>

#include "cache.hpp"
#include "replacement.hpp"

namespace tether::drop_in {

template <Kind kind>
Status allocate(Cache& cache, const Call& call, Word* result, std::size_t bytes) {
  return cache.allocate(call, {.result = result, .bytes = bytes, .kind = kind});
}

template <Kind kind>
Status allocate_with_flags(Cache& cache, const Call& call, Word* result, std::size_t bytes,
                           unsigned flags) {
  return cache.allocate(call, {.result = result, .bytes = bytes, .kind = kind, .flags = flags});
}

inline Status free_device(Cache& cache, const Call& call, Word address) {
  return cache.free(call, address, device | managed);
}

inline Status free_pinned(Cache& cache, const Call& call, Word address) {
  return cache.free(call, address, pinned);
}

/// Only the vendor can order a free in a stream, so no kind of block is kept.
inline Status free_in_stream(Cache& cache, const Call& call, Word address) {
  return cache.free(call, address, /*kinds=*/0);
}

inline Status with_room(Cache& cache, const Call& call) { return cache.with_room(call); }

inline Status get_memory_info(Cache& cache, const Call& call, std::size_t* unused) {
  const Status status = call();
  if (status == success && unused != nullptr) *unused += cache.returnable_bytes();
  return status;
}

inline Status destroy_context(Cache& cache, const Call& call) {
  return cache.destroy_context(call);
}

/// `null_stream` is the stream that null stands for in this variant of the call.
template <Word null_stream>
Status begin_capture(Cache& cache, const Call& call, Word stream) {
  return cache.begin_capture(call, stream != 0 ? stream : null_stream);
}

template <Word null_stream>
Status end_capture(Cache& cache, const Call& call, Word stream) {
  return cache.end_capture(call, stream != 0 ? stream : null_stream);
}

/// For a call that leaves lasting state in a block.
inline Status change_block(Cache& cache, const Call& call, Word address) {
  cache.exclude(address);
  return call();
}

inline Status attach_block(Cache& cache, const Call& call, Word /*stream*/, Word address) {
  return change_block(cache, call, address);
}

inline Status set_attribute(Cache& cache, const Call& call, const void* /*value*/,
                            Attribute /*which*/, Word address) {
  return change_block(cache, call, address);
}

/// Reports the size that was asked. MPI libraries remember it under the block's buffer id, so the
/// block must not come back with another size.
inline Status get_size(Cache& cache, const Call& call, Word address, std::size_t* size) {
  const std::size_t asked = cache.exclude(address);
  const Status status = call();
  if (status == success && asked != 0 && size != nullptr) *size = asked;
  return status;
}

inline Status get_address_range(Cache& cache, const Call& call, Word* /*start*/, std::size_t* size,
                                Word address) {
  return get_size(cache, call, address, size);
}

/// For a call that makes a handle by which another process or device can reach a block. A new
/// allocation must not be reachable by an old handle.
inline Status export_block(Cache& cache, const Call& call, void* /*handle*/, Word address) {
  return change_block(cache, call, address);
}

/// Libraries tell a new allocation from an old one at the same address by its id or its tokens. So
/// a block that has shown them is not reused, and neither is one that has shown its size.
inline void note_attribute(Cache& cache, Attribute which, void* value, Word address) {
  if (which == Attribute::buffer_id || which == Attribute::peer_tokens) {
    cache.exclude(address);
  } else if (which == Attribute::range_size) {
    const std::size_t asked = cache.exclude(address);
    if (asked != 0) std::memcpy(value, &asked, cache.vendor.size_attribute_width);
  }
}

inline Status get_attribute(Cache& cache, const Call& call, void* value, Attribute which,
                            Word address) {
  const Status status = call();
  if (status == success) note_attribute(cache, which, value, address);
  return status;
}

inline Status get_attributes(Cache& cache, const Call& call, unsigned count, const Attribute* which,
                             void* const* values, Word address) {
  const Status status = call();
  if (status != success) return status;
  for (unsigned i = 0; i < count; ++i) note_attribute(cache, which[i], values[i], address);
  return success;
}

}  // namespace tether::drop_in
