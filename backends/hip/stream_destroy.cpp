// SPDX-License-Identifier: Apache-2.0
#include "stream_destroy.hpp"

#include <dlfcn.h>

#include <tether/hip.hpp>

#include "redirect.hpp"

namespace tether::detail::hip_backend {
namespace {

constexpr const char* name = "hipStreamDestroy";

Dl_info module_of(void* address) {
  Dl_info module{};
  dladdr(address, &module);
  return module;
}

int destroy_watched(ihipStream_t* stream) {
  if (Hip::classify(stream) == StreamClass::ordinary)
    before_stream_destroy(Hip::make_driver, stream);
  return destroy_unwatched(stream);
}

/// Only the program's own scope tells what the libraries outside a plugin have been bound to.
bool found_first() {
  static const bool first = module_of(dlsym(dlopen(nullptr, RTLD_LAZY), name)).dli_fbase ==
                            module_of(reinterpret_cast<void*>(&destroy_watched)).dli_fbase;
  return first;
}

}  // namespace

int destroy_unwatched(ihipStream_t* stream) {
  static auto* const next = [] {
    const char* runtime = module_of(dlsym(RTLD_DEFAULT, "hipStreamQuery")).dli_fname;
    void* scope = found_first() ? RTLD_NEXT : dlopen(runtime, RTLD_LAZY | RTLD_NOLOAD);
    return reinterpret_cast<decltype(&destroy_unwatched)>(dlsym(scope, name));
  }();
  return next(stream);
}

void watch_stream_destroy() {
  if (!found_first()) redirect_calls(name, reinterpret_cast<void*>(&destroy_watched));
}

}  // namespace tether::detail::hip_backend

// HIP's header may be present, and declares this with its own enumeration as the result.
extern "C" [[gnu::visibility("default")]] int tether_stream_destroy(ihipStream_t* stream) asm(
    "hipStreamDestroy");
int tether_stream_destroy(ihipStream_t* stream) {
  return tether::detail::hip_backend::destroy_watched(stream);
}
