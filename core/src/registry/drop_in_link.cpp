// SPDX-License-Identifier: Apache-2.0
#include "registry/drop_in_link.hpp"

#include <dlfcn.h>

#include "instance/runtime.hpp"
#include "registry/registry.hpp"

namespace tether::detail {
namespace {

void release_pools() {
  for (Runtime* runtime : Registry::current().runtimes()) {
    if (!Process::forked && !runtime->devices.driver.traits().host_memory)
      runtime->memory.release_for_others();
  }
}

ReleaseMemory* drop_in_release() {
  static auto* const connect = reinterpret_cast<decltype(&tether_drop_in_connect)>(
      dlsym(RTLD_DEFAULT, "tether_drop_in_connect"));
  static ReleaseMemory* const release = connect != nullptr ? connect(&release_pools) : nullptr;
  return release;
}

}  // namespace

void connect_to_drop_in() { drop_in_release(); }

void release_drop_in_cache() {
  if (ReleaseMemory* release = drop_in_release()) release();
}

}  // namespace tether::detail
