// SPDX-License-Identifier: Apache-2.0
// Stands for a shared Kokkos.

#include <cuda_runtime_api.h>

#include <cstddef>

cudaError_t library_allocate(void** data, std::size_t bytes) { return cudaMalloc(data, bytes); }
cudaError_t library_free(void* data) { return cudaFree(data); }
