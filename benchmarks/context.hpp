// SPDX-License-Identifier: Apache-2.0
// How this program was built and started, for the results' context. It needs no Tether.
#pragma once

#include <benchmark/benchmark.h>

#include <Kokkos_Core.hpp>
#include <cstdlib>
#include <string>

#include "build_info.hpp"

namespace tether::bench {

inline std::string compiler_name() {
#ifdef __clang__
  std::string name = __VERSION__;
#else
  std::string name = "GCC " __VERSION__;
#endif
#ifdef __NVCC__
  name += " with nvcc " + std::to_string(__CUDACC_VER_MAJOR__) + '.' +
          std::to_string(__CUDACC_VER_MINOR__);
#endif
  return name;
}

inline void describe_build() {
  using benchmark::AddCustomContext;
  AddCustomContext("tether_version", TETHER_BENCH_VERSION);
  AddCustomContext("kokkos_version", TETHER_BENCH_KOKKOS_VERSION);
  AddCustomContext("kokkos_options", TETHER_BENCH_KOKKOS_OPTIONS);
  AddCustomContext("compiler", compiler_name());
  AddCustomContext("flags", TETHER_BENCH_FLAGS);
  // NOLINTNEXTLINE(readability-static-accessed-through-instance): it is static only in Kokkos 3
  const int threads = Kokkos::DefaultHostExecutionSpace().concurrency();
  const char* const binding = std::getenv("OMP_PROC_BIND");
  AddCustomContext("host_threads", std::to_string(threads) +
                                       " in Kokkos::" + Kokkos::DefaultHostExecutionSpace::name() +
                                       (binding ? std::string(", OMP_PROC_BIND=") + binding : ""));
}

}  // namespace tether::bench
