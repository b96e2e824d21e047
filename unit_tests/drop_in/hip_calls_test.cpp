// SPDX-License-Identifier: Apache-2.0
#include <hip/hip_runtime_api.h>
#ifndef __HIPCC__
#undef __noinline__  // HIP's macro breaks an attribute in the standard library
#endif

#define GPU(name) hip##name
#define GPU_ALLOCATE_PINNED hipHostMalloc
#define GPU_FREE_PINNED hipHostFree
#include "calls_test.hpp"
