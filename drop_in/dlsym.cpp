// SPDX-License-Identifier: Apache-2.0
// Every CUDA runtime, static or shared, finds the driver's functions through dlsym. Ours hands out
// the replacements. It may run before any constructor, as it does for AddressSanitizer.

#include <dlfcn.h>

#include <cstring>
#include <initializer_list>

#include "function.hpp"

namespace tether::drop_in {
namespace {

const Replacement* replacement_named(const char* name) noexcept {
  // Not strcmp at once: a sanitizer that is still starting up has none yet.
  const bool cuda = name[0] == 'c' && name[1] == 'u';
  const bool hip = name[0] == 'h' && name[1] == 'i' && name[2] == 'p';
  if (!cuda && !hip) return nullptr;
  for (const Replacement& each : cuda ? cuda_replacements() : hip_replacements()) {
    if (std::strcmp(each.original.name(), name) == 0) return &each;
  }
  return nullptr;
}

void* find_replaced(void* handle, const char* name) noexcept {
  const Replacement& replacement = *replacement_named(name);
  void* const ours = reinterpret_cast<void*>(replacement.ours);
  void* const vendors = replacement.original.address();
  void* const found = next_dlsym()(handle, name);
  if (vendors != nullptr || found != ours)
    return found != nullptr && found == vendors ? ours : found;
  // A program that probes for a vendor must not find ours. This look-up sets its dlerror().
  next_dlsym()(RTLD_NEXT, name);
  return nullptr;
}

}  // namespace

Dlsym* next_dlsym() noexcept {
  static constinit std::atomic<Dlsym*> next{nullptr};
  // The name moved to a new version in glibc 2.34, and its earlier version depends on the CPU.
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"}) {
    if (next != nullptr) break;
    if (auto* const libc = reinterpret_cast<Dlsym*>(dlvsym(RTLD_NEXT, "dlsym", version)))
      next = reinterpret_cast<Dlsym*>(libc(RTLD_NEXT, "dlsym"));
  }
  return next;
}

}  // namespace tether::drop_in

/// The C library reads the return address to resolve RTLD_NEXT, so the last call must be a jump.
/// CMakeLists.txt sets the options that make it one.
extern "C" [[gnu::visibility("default")]] void* dlsym(void* handle, const char* name) noexcept {
  using namespace tether::drop_in;
  const bool replaced = handle != RTLD_NEXT && replacement_named(name) != nullptr;
  return (replaced ? &find_replaced : next_dlsym())(handle, name);
}
