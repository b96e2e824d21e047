# SPDX-License-Identifier: Apache-2.0
# Programs that know nothing of Tether. ./run drop-in times one binary with and without tether-run.

add_executable(tether_unmodified kokkos.cpp launches.cpp)
target_link_libraries(tether_unmodified PRIVATE Kokkos::kokkos tether_bench_context)
target_compile_features(tether_unmodified PRIVATE cxx_std_20)
add_dependencies(tether_unmodified tether-run)

find_package(ArborX 2 QUIET)
if(ArborX_FOUND)
  target_sources(tether_unmodified PRIVATE arborx.cpp)
  target_link_libraries(tether_unmodified PRIVATE ArborX::ArborX)
endif()
if(TARGET Kokkos::kokkoskernels)
  target_sources(tether_unmodified PRIVATE kokkos_kernels.cpp)
  target_link_libraries(tether_unmodified PRIVATE Kokkos::kokkoskernels)
endif()

# Kokkos's build would give this program a shared runtime, so nvcc is called by itself.
if(TETHER_DEFAULT_BACKEND STREQUAL "Cuda")
  set(headers $<TARGET_PROPERTY:benchmark::benchmark,INTERFACE_INCLUDE_DIRECTORIES>)
  add_custom_command(OUTPUT cuda_libraries DEPENDS cuda_libraries.cu COMMAND_EXPAND_LISTS VERBATIM
    COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -O2 -arch=native -o cuda_libraries "-I$<JOIN:${headers},;-I>"
            "${CMAKE_CURRENT_SOURCE_DIR}/cuda_libraries.cu" -lcublas -lcufft
            -Xlinker $<TARGET_LINKER_FILE:benchmark::benchmark>)
  add_custom_target(tether_cuda_libraries DEPENDS cuda_libraries)
endif()
