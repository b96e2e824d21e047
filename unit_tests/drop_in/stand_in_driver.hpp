// SPDX-License-Identifier: Apache-2.0
#pragma once

// What the tests can see and steer in the stand-in for CUDA's driver library.

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>

struct CUctx_st {
  int device = 0;
  /// Kernels, which finish only when someone waits for them or a test says so.
  std::uint64_t submitted = 0, finished = 0;
  std::uint64_t generation = 0;  ///< Counts resets.
  CUresult fault = CUDA_SUCCESS;
};

namespace stand_in {

inline constexpr std::size_t MiB = std::size_t{1} << 20U;
inline constexpr std::size_t capacity = 32768 * MiB;

struct Allocation {
  CUcontext context = nullptr;
  std::size_t size = 0;
  std::uint64_t id = 0;
  bool on_host = false;
  bool changed = false;  ///< By advice, attachment or an attribute.
};

/// Its memory is addresses alone, and it hands out a freed address again as soon as it can.
struct Driver {
  std::size_t bytes_used(int device, bool on_host = false) const {
    std::size_t bytes = on_host ? 0 : taken_by_others;
    for (const auto& [address, each] : allocations)
      bytes += each.on_host == on_host && each.context->device == device ? each.size : 0;
    return bytes;
  }

  std::recursive_mutex mutex;
  std::map<CUdeviceptr, Allocation> allocations;
  std::size_t taken_by_others = 0;
  std::uint64_t allocation_count = 0;
  std::set<CUstream> captures;
  std::map<CUdevice, int> retains;  ///< Of the primary contexts.
  /// Runs at the start of each cuCtxSynchronize, with no lock held.
  std::function<void()> before_wait = [] {};
  int spoilt_captures = 0, live_events = 0, uses_of_dead_events = 0;
};

Driver& driver();

}  // namespace stand_in
