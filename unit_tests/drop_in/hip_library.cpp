// SPDX-License-Identifier: Apache-2.0
// Stands for a shared Kokkos.

#include <hip/hip_runtime_api.h>

#include <cstddef>

hipError_t library_allocate(void** data, std::size_t bytes) { return hipMalloc(data, bytes); }
hipError_t library_free(void* data) { return hipFree(data); }
