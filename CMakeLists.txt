# SPDX-License-Identifier: Apache-2.0
cmake_minimum_required(VERSION 3.22)
project(Tether VERSION 1.2.0 LANGUAGES CXX
        DESCRIPTION "Kokkos instances that keep their streams and workspaces alive")

option(Tether_ENABLE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(Tether_ENABLE_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(Tether_ENABLE_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
set(Tether_HIP_PRELUDE "" CACHE FILEPATH "A header to include ahead of HIP's on NVIDIA")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF) # Kokkos refuses them
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
if(NOT TARGET Kokkos::kokkos)
  find_package(Kokkos REQUIRED)
endif()
include(cmake/TetherKokkos.cmake)
include(cmake/TetherLanguage.cmake)
include(cmake/TetherBackends.cmake)
configure_file(cmake/config.hpp.in include/tether/config.hpp)

if(PROJECT_IS_TOP_LEVEL)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")
endif()

set(tether_include_dirs "${PROJECT_SOURCE_DIR}/core/include" "${PROJECT_BINARY_DIR}/include")
foreach(backend IN LISTS tether_backends)
  string(TOLOWER ${backend} folder)
  list(APPEND tether_include_dirs "${PROJECT_SOURCE_DIR}/backends/${folder}/include")
endforeach()

add_subdirectory(core)

# Libraries that share one Kokkos must also share one Tether.
if(NOT DEFINED BUILD_SHARED_LIBS)
  foreach(kokkos_library Kokkos::kokkoscore trilinos_kokkoscore)
    if(TARGET ${kokkos_library})
      get_target_property(kokkos_type ${kokkos_library} TYPE)
    endif()
  endforeach()
  string(COMPARE EQUAL "${kokkos_type}" SHARED_LIBRARY BUILD_SHARED_LIBS)
endif()

add_library(tether $<TARGET_OBJECTS:tether_core> ${tether_kokkos_sources}
            backends/host/graph.cpp
            backends/host/host.cpp backends/host/host_driver.cpp backends/host/kernel_spaces.cpp
            backends/host/memory_limit.cpp backends/host/openmp.cpp backends/host/queue.cpp
            backends/host/queues.cpp backends/host/unique_token.cpp)
add_library(Tether::tether ALIAS tether)
target_include_directories(tether PUBLIC "$<BUILD_INTERFACE:${tether_include_dirs}>"
                                         "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
                                  PRIVATE core/src)
target_compile_features(tether PUBLIC cxx_std_20)
target_link_libraries(tether PUBLIC Kokkos::kokkos Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(tether PROPERTIES POSITION_INDEPENDENT_CODE ON VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(Tether_ENABLE_CUDA)
  target_sources(tether PRIVATE backends/cuda/cuda.cpp)
endif()
if(Tether_ENABLE_CUDA OR TETHER_HIP_ON_NVIDIA)
  target_link_libraries(tether PUBLIC CUDA::cudart)
endif()
if(Tether_ENABLE_HIP)
  target_sources(tether PRIVATE backends/hip/hip.cpp)
  tether_use_hip(backends/hip/hip.cpp)
  if(NOT TETHER_HIP_ON_NVIDIA)
    target_sources(tether PRIVATE backends/hip/redirect.cpp backends/hip/stream_destroy.cpp)
    target_link_libraries(tether PUBLIC hip::host)
  endif()
endif()

if(Tether_ENABLE_SYCL)
  target_sources(tether PRIVATE backends/sycl/sycl.cpp)
  target_compile_options(tether PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-fsycl>)
  target_link_options(tether PUBLIC $<$<LINK_LANGUAGE:CXX>:-fsycl>)
endif()

include(cmake/TetherWraps.cmake)
add_subdirectory(drop_in)
include(cmake/TetherInstall.cmake)

if(Tether_ENABLE_TESTS OR Tether_ENABLE_BENCHMARKS)
  add_subdirectory(unit_tests/support)
  if(TETHER_DEFAULT_BACKEND MATCHES "Cuda|Hip")
    find_package(KokkosKernels QUIET)
  endif()
  if(Tether_ENABLE_CUDA)
    find_package(rmm QUIET)
  endif()
endif()
if(Tether_ENABLE_TESTS)
  enable_testing()
  add_subdirectory(unit_tests)
endif()
if(Tether_ENABLE_EXAMPLES)
  add_subdirectory(examples)
endif()
if(Tether_ENABLE_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
tether_use_kokkos_language("${PROJECT_SOURCE_DIR}")
