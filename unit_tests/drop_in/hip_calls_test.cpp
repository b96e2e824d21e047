#include <hip/hip_runtime_api.h>

#define GPU(name) hip##name
#define GPU_ALLOCATE_PINNED hipHostMalloc
#define GPU_FREE_PINNED hipHostFree
#include "calls_test.hpp"
