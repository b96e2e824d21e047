// SPDX-License-Identifier: Apache-2.0
// Loads, calls and closes each plugin that it is given, in turn.

#include <dlfcn.h>

#include <Kokkos_Core.hpp>
#include <iostream>

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard;
  for (int i = 1; i < argc; ++i) {
    void* plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr) return std::cerr << dlerror() << '\n', 1;
    reinterpret_cast<void (*)()>(dlsym(plugin, "use_tether"))();
    dlclose(plugin);
  }
}
