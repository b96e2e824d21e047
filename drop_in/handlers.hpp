// SPDX-License-Identifier: Apache-2.0
#pragma once

// What the replaced calls do. CUDA's driver and HIP's runtime take their arguments in one order.

#include <cstring>
#include <functional>

#include "cache.hpp"

namespace tether::drop_in {

constexpr auto allocate = &Cache::allocate;
constexpr auto with_room = &Cache::with_room;
constexpr auto destroy_context = &Cache::destroy_context;
constexpr auto begin_capture = &Cache::begin_capture, end_capture = &Cache::end_capture;

/// For a call that leaves lasting state in a block.
inline Status change_block(Cache& cache, const Call& call, int address_index) {
  cache.exclude(call.arguments[address_index]);
  return call();
}

/// Reports the size that was asked. MPI libraries remember it under the block's buffer id, so the
/// block must not come back with another size.
inline Status measure_block(Cache& cache, const Call& call, int size_index, int address_index) {
  const std::size_t asked = cache.exclude(call.arguments[address_index]);
  const Status status = call();
  if (status == success && asked != 0 && call.arguments[size_index] != 0)
    *call.pointer<std::size_t>(size_index) = asked;
  return status;
}

inline void correct_attribute(Cache& cache, Attribute which, void* value, Word address) {
  if (const std::size_t asked = which == Attribute::range_size ? cache.exclude(address) : 0)
    std::memcpy(value, &asked, cache.vendor.size_attribute_width);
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

}  // namespace tether::drop_in
