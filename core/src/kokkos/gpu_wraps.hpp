// SPDX-License-Identifier: Apache-2.0
#pragma once

// The calls of a Kokkos GPU space that Tether must see. The linker sends the program's calls to the
// __wrap_ functions here, and __real_ names Kokkos's own; see cmake/TetherWraps.cmake.

#include <cstdint>
#include <string>
#include <tether/kokkos/version.hpp>

#include "base/sync_counts.hpp"
#include "device/recording.hpp"

namespace tether::detail::kokkos {

template <class B>
void fence(const typename B::execution_space& space, const std::string& label,
           void (*real)(const typename B::execution_space&, const std::string&)) {
  const Placement placement = B::placement_of(space);
  if (Recording* recording = Recording::current()) {
    recording->refuse_fence(label, fence_may_throw(label));
    // A fence that may not throw must not fail either.
    return Recording::outside([&] { real(space, label); });
  }
  SyncCounts::note(placement.stream);
  real(space, label);
  after_space_fence(B::make_driver, B::instance_of(space));
}

/// The graph's own scratch memory during a capture, and otherwise what `real` returns.
template <class Real>
void* scratch(const Placement& where, Scratch which, std::size_t bytes, const Real& real) {
  Recording* const recording = Recording::current();
  return recording != nullptr && recording->is_capturing(where)
             ? recording->scratch(where, which, bytes)
             : real();
}

/// False if this thread is in a capture that `stream` is no part of. The capture then fails.
inline bool may_queue_on(void* stream) {
  Recording* const recording = Recording::current();
  if (recording == nullptr || recording->is_capturing({.stream = stream})) return true;
  recording->refuse_other_space();
  return false;
}

/// The same for a copy, which must also keep clear of the captured function's local variables.
inline bool may_copy_on(void* stream, const void* to, const void* from) {
  if (Recording* const recording = Recording::current()) recording->check_copy(to, from);
  return may_queue_on(stream);
}

}  // namespace tether::detail::kokkos

/// Declares `real_##name` and begins the definition of the wrapper for the function `mangled`.
#define TETHER_WRAP(Result, name, mangled, ...)                         \
  [[gnu::weak]] Result real_##name(__VA_ARGS__) asm("__real_" mangled); \
  Result wrapped_##name(__VA_ARGS__) asm("__wrap_" mangled);            \
  Result wrapped_##name(__VA_ARGS__)

#define TETHER_MANGLED_FENCE "5fenceERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"

/// `Name` is the space's mangled name.
#define TETHER_WRAP_FENCE(B, Name)                                         \
  TETHER_WRAP(void, fence, "_ZNK6Kokkos" Name TETHER_MANGLED_FENCE,        \
              const B::execution_space& space, const std::string& label) { \
    detail::kokkos::fence<B>(space, label, &real_fence);                   \
  }

#define TETHER_WRAP_SCRATCH(B, Name, which, function)                                     \
  TETHER_WRAP(void*, which, "_ZN6Kokkos4Impl" function "ERKNS_" Name "Em",                \
              const B::execution_space& space, std::size_t bytes) {                       \
    return detail::kokkos::scratch(B::placement_of(space), detail::Scratch::which, bytes, \
                                   [&] { return real_##which(space, bytes); });           \
  }

#define TETHER_WRAP_TEAM_SCRATCH(Internal, Name, device)                                       \
  TETHER_WRAP(void*, team, "_ZN6Kokkos4Impl" Name "25resize_team_scratch_spaceEilb",           \
              Internal* own, int slot, std::int64_t bytes, bool shrink) {                      \
    return detail::kokkos::scratch({own->device, own->m_stream}, detail::Scratch::team, bytes, \
                                   [&] { return real_team(own, slot, bytes, shrink); });       \
  }

/// The first launch in each source file copies the addresses of Kokkos's lock arrays to the device.
/// In a capture that copy may fail, and Kokkos would never try again.
#define TETHER_WRAP_SYMBOL_COPY(gpu)                                                           \
  TETHER_WRAP(gpu##Error_t, symbol_copy, #gpu "MemcpyToSymbol", const void* symbol,            \
              const void* from, std::size_t bytes, std::size_t offset, gpu##MemcpyKind kind) { \
    gpu##Error_t status{};                                                                     \
    detail::Recording::outside(                                                                \
        [&] { status = real_symbol_copy(symbol, from, bytes, offset, kind); });                \
    return status;                                                                             \
  }

/// Kernels, copies and fills. A launch with <<<...>>> is skipped if the first call returns an
/// error.
#define TETHER_WRAP_WORK(gpu)                                                                 \
  TETHER_WRAP(gpu##Error_t, launch, "__" #gpu "PushCallConfiguration", dim3 grid, dim3 block, \
              std::size_t shared, gpu##Stream_t stream) {                                     \
    return detail::kokkos::may_queue_on(stream) ? real_launch(grid, block, shared, stream)    \
                                                : gpu##ErrorStreamCaptureUnsupported;         \
  }                                                                                           \
  TETHER_WRAP(gpu##Error_t, copy, #gpu "MemcpyAsync", void* to, const void* from,             \
              std::size_t bytes, gpu##MemcpyKind kind, gpu##Stream_t stream) {                \
    return detail::kokkos::may_copy_on(stream, to, from)                                      \
               ? real_copy(to, from, bytes, kind, stream)                                     \
               : gpu##Success;                                                                \
  }                                                                                           \
  TETHER_WRAP(gpu##Error_t, fill, #gpu "MemsetAsync", void* to, int value, std::size_t bytes, \
              gpu##Stream_t stream) {                                                         \
    return detail::kokkos::may_queue_on(stream) ? real_fill(to, value, bytes, stream)         \
                                                : gpu##Success;                               \
  }
