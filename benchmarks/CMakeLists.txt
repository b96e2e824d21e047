# SPDX-License-Identifier: Apache-2.0
find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(FATAL_ERROR "The benchmarks need Google Benchmark. Install it (Debian: libbenchmark-dev), "
                      "or set Tether_ENABLE_BENCHMARKS=OFF.")
endif()

# The results say how the program was built.
add_library(tether_bench_context INTERFACE)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
string(JOIN " " flags ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}})
string(JOIN " " kokkos_options ${Kokkos_DEVICES} ${Kokkos_ARCH} ${Kokkos_OPTIONS})
configure_file(build_info.hpp.in build_info.hpp ESCAPE_QUOTES)
target_include_directories(tether_bench_context INTERFACE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(tether_bench_context INTERFACE benchmark::benchmark)

add_library(tether_bench_harness OBJECT harness.cpp)
target_link_libraries(tether_bench_harness PUBLIC tether_native_api tether_bench_context)

set(sources bench.cpp calls.cpp steps.cpp)
add_executable(tether_bench ${sources} solvers.cpp)
target_link_libraries(tether_bench PRIVATE tether_bench_harness Tether::tether)
add_dependencies(tether_bench tether-run)

# The rows that need no replay, without its wraps. It is built only on request.
add_executable(tether_bench_core EXCLUDE_FROM_ALL ${sources})
target_link_libraries(tether_bench_core PRIVATE tether_bench_harness)
set_target_properties(tether_bench_core PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(tether_soak soak.cpp)
target_link_libraries(tether_soak PRIVATE tether_bench_harness Tether::tether)

if(TETHER_DEFAULT_BACKEND STREQUAL "Cuda")
  target_compile_definitions(tether_soak PRIVATE TETHER_BENCH_FFT)
  target_link_libraries(tether_soak PRIVATE CUDA::cufft)
endif()

if(rmm_FOUND)
  target_compile_definitions(tether_bench_harness PUBLIC TETHER_BENCH_RMM)
  target_link_libraries(tether_bench_harness PUBLIC rmm::rmm)
endif()

if(TETHER_DEFAULT_BACKEND MATCHES "Cuda|Hip")
  add_subdirectory(unmodified)
endif()

add_test(NAME benchmarks_run COMMAND tether_bench --benchmark_min_time=0.001
                                     "--benchmark_filter=Host/(view|work|step_128KB_8i|small)|/(steps_10KB|conjugate_gradients_10|rk3_32|.*_777|scalar_.*|join_2|capture_3_.*)/")
find_package(Python3 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME report_tests COMMAND Python3::Interpreter -B -m unittest discover -s
                                     "${CMAKE_CURRENT_SOURCE_DIR}/report")
endif()
