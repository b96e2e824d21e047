# SPDX-License-Identifier: Apache-2.0
# Decides which GPU back ends to build. Each is on where its toolkit is found.

find_package(CUDAToolkit 12.0 QUIET)
option(Tether_ENABLE_CUDA "Build the CUDA back end" ${CUDAToolkit_FOUND})

set(Tether_HIP_PLATFORM amd CACHE STRING "What HIP runs on: amd or nvidia")
set_property(CACHE Tether_HIP_PLATFORM PROPERTY STRINGS amd nvidia)
if(NOT Tether_HIP_PLATFORM MATCHES "^(amd|nvidia)$")
  message(FATAL_ERROR "Tether_HIP_PLATFORM is \"${Tether_HIP_PLATFORM}\". Use amd or nvidia.")
endif()

# A Kokkos for CUDA compiles everything with nvcc, which cannot read AMD's headers.
if(NOT DEFINED Tether_ENABLE_HIP AND Tether_HIP_PLATFORM STREQUAL "amd" AND NOT Kokkos_ENABLE_CUDA)
  find_package(hip QUIET)
endif()
option(Tether_ENABLE_HIP "Build the HIP back end" ${hip_FOUND})

if(NOT DEFINED Tether_ENABLE_SYCL AND (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR (CMAKE_CXX_COMPILER_ID
   STREQUAL "IntelLLVM" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 2025.3)))
  include(CheckIncludeFileCXX)
  check_include_file_cxx(sycl/sycl.hpp Tether_COMPILER_HAS_SYCL "-fsycl -std=c++20")
endif()
option(Tether_ENABLE_SYCL "Build the SYCL back end" ${Tether_COMPILER_HAS_SYCL})

set(TETHER_ENABLE_SYCL ${Tether_ENABLE_SYCL})
set(TETHER_ENABLE_CUDA ${Tether_ENABLE_CUDA})
set(TETHER_ENABLE_HIP ${Tether_ENABLE_HIP})
set(TETHER_DEFAULT_BACKEND Host)
set(tether_backends Host)

if(Tether_ENABLE_CUDA)
  find_package(CUDAToolkit 12.0 REQUIRED)
  list(APPEND tether_backends Cuda)
  if(Kokkos_ENABLE_CUDA)
    set(TETHER_DEFAULT_BACKEND Cuda)
  endif()
endif()

if(Tether_ENABLE_HIP)
  list(APPEND tether_backends Hip)
  if(Tether_HIP_PLATFORM STREQUAL "nvidia")
    set(TETHER_HIP_ON_NVIDIA ON)
    find_package(CUDAToolkit 12.0 REQUIRED)
    find_path(Tether_HIP_INCLUDE_DIR hip/hip_runtime_api.h REQUIRED)
  else()
    find_package(hip REQUIRED)
  endif()
  if(Kokkos_ENABLE_HIP)
    set(TETHER_DEFAULT_BACKEND Hip)
  endif()
endif()

if(Tether_ENABLE_SYCL)
  list(APPEND tether_backends Sycl)
  if(Kokkos_ENABLE_SYCL)
    set(TETHER_DEFAULT_BACKEND Sycl)
  endif()
endif()

list(JOIN tether_backends " " TETHER_BACKEND_NAMES)
message(STATUS "Tether back ends: ${TETHER_BACKEND_NAMES} (default: ${TETHER_DEFAULT_BACKEND})")

# Lets the given source files of the current folder include HIP's header.
function(tether_use_hip)
  if(NOT TETHER_HIP_ON_NVIDIA)
    return()
  endif()
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_DEFINITIONS __HIP_PLATFORM_NVIDIA__)
  if(NOT Tether_HIP_INCLUDE_DIR IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    set_source_files_properties(${ARGN} PROPERTIES INCLUDE_DIRECTORIES "${Tether_HIP_INCLUDE_DIR}")
  endif()
  if(Tether_HIP_PRELUDE)
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS "-include;${Tether_HIP_PRELUDE}")
  endif()
endfunction()
