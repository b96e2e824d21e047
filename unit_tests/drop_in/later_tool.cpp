// SPDX-License-Identifier: Apache-2.0
// Another tool that replaces a driver function and is loaded after the drop-in. Like many, it finds
// the function behind it through the driver's handle.

#include <cuda.h>
#include <dlfcn.h>

#include <atomic>

std::atomic<int> g_streams_destroyed_through_tool{0};

void* next_after_tool(const char* name) {
  void* volatile found = dlsym(RTLD_NEXT, name);  // volatile, so that this library is the caller
  return found;
}

extern "C" CUresult cuStreamDestroy(CUstream hStream) {
  ++g_streams_destroyed_through_tool;
  void* const next = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuStreamDestroy_v2");
  return reinterpret_cast<decltype(&cuStreamDestroy)>(next)(hStream);
}
