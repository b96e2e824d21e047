// SPDX-License-Identifier: Apache-2.0
#include <gtest/gtest.h>

#include <Kokkos_Core.hpp>
#include <cstdlib>

int main(int argc, char** argv) {
  // Loading a kernel at its first launch, or sharing a hardware queue, would wait for a gate.
  setenv("CUDA_MODULE_LOADING", "EAGER", 0);
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
  setenv("SYCL_QUEUE_THREAD_POOL_SIZE", "8", 0);  // each gate takes one of the host tasks' threads
  testing::InitGoogleTest(&argc, argv);
  GTEST_FLAG_SET(death_test_style, "threadsafe");
#ifndef TESTS_START_KOKKOS
  if (GTEST_FLAG_GET(list_tests)) return RUN_ALL_TESTS();
  const Kokkos::ScopeGuard guard(argc, argv);
#endif
  return RUN_ALL_TESTS();
}
