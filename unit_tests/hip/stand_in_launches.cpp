// SPDX-License-Identifier: Apache-2.0
// The stand-in's kernel launches. They run nothing, and only need room for their private memory.

#include "stand_in.hpp"
#include "stand_in_state.hpp"

using namespace tether::stand_in;

namespace {

Kernel& kernel_of(const void* handle) {
  require(handle != nullptr, hipErrorInvalidDeviceFunction);
  return *static_cast<Kernel*>(const_cast<void*>(handle));
}

/// A launch without room succeeds, and the queue's callback aborts later (callbackQueue, in
/// rocclr's rocdevice.cpp). A captured launch needs no room yet.
hipError_t launch(const void* handle, hipStream_t stream) {
  return call([&](Runtime& runtime) {
    Kernel& kernel = kernel_of(handle);
    const Stream queue = runtime.stream(stream);
    const auto run = [&kernel, &machine = runtime.machine, device = queue->device] {
      const std::lock_guard lock(machine.mutex);
      const std::size_t bytes = kernel.private_bytes * multiprocessors * threads_per_multiprocessor;
      ++kernel.launches;
      if (bytes > machine.capacity - machine.used(device)) ++kernel.aborts;
    };
    runtime.submit(queue, {.action = run});
  });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): HIP's names differ by release

hipError_t hipLaunchKernel(const void* kernel, dim3, dim3, void**, std::size_t,
                           hipStream_t stream) {
  return launch(kernel, stream);
}
hipError_t hipModuleLaunchKernel(hipFunction_t kernel, unsigned, unsigned, unsigned, unsigned,
                                 unsigned, unsigned, unsigned, hipStream_t stream, void**, void**) {
  return launch(kernel, stream);
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* handle) {
  return call([&](Runtime& /*runtime*/) {
    Kernel& kernel = kernel_of(handle);
    ++kernel.queries;
    *attributes = {};
    attributes->localSizeBytes = kernel.private_bytes;
  });
}
hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute which, hipFunction_t handle) {
  return call([&](Runtime& /*runtime*/) {
    require(which == HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, hipErrorNotSupported);
    *value = static_cast<int>(kernel_of(handle).private_bytes);
  });
}
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t which, int /*device*/) {
  return call([&](Runtime& /*runtime*/) {
    switch (which) {
      case hipDeviceAttributeMultiprocessorCount: *value = multiprocessors; break;
      case hipDeviceAttributeMaxThreadsPerMultiProcessor:
        *value = threads_per_multiprocessor;
        break;
      default: throw hipError_t{hipErrorNotSupported};
    }
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
