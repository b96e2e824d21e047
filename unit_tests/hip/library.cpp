// SPDX-License-Identifier: Apache-2.0
// Another shared library of the program's, which knows nothing of Tether.

#include <hip/hip_runtime_api.h>

extern "C" hipError_t destroy_in_library(hipStream_t stream) { return hipStreamDestroy(stream); }
