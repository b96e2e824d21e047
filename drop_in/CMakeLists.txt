# SPDX-License-Identifier: Apache-2.0
# The drop-in's library, which tether-run preloads and Tether::drop_in links. It needs neither
# Kokkos nor a GPU toolkit, so `cmake -S drop_in` builds the launcher and the library alone.

if(NOT TARGET tether)
  cmake_minimum_required(VERSION 3.22)
  include(../cmake/TetherVersion.cmake)
  project(TetherRun VERSION ${tether_version} LANGUAGES CXX
          DESCRIPTION "A cache in front of the GPU driver's allocator")
  if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
  include(GNUInstallDirs)
  find_package(Threads REQUIRED)
endif()

# Our dlsym must end in a jump, or a later library's RTLD_NEXT can find that library itself and
# recurse. On POWER, for one, compilers emit a call. Batching has assembly for these two CPUs, too.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  set(refusal "The drop-in works only on x86_64 and aarch64, and this CPU is ${CMAKE_SYSTEM_PROCESSOR}.")
  if(NOT TARGET tether)
    message(FATAL_ERROR "${refusal}")
  endif()
  message(WARNING "${refusal} Tether is built without it. Its tests, examples and benchmarks need it, so turn those off.")
  return()
endif()

add_library(tether_cache SHARED cache.cpp cache_allocate.cpp cache_captures.cpp cache_contexts.cpp
            cache_free.cpp cache_room.cpp cuda.cpp function.cpp hip.cpp process.cpp scratch_guard.cpp)
add_subdirectory(batch)
target_include_directories(tether_cache PRIVATE . ../core/src)
target_compile_features(tether_cache PRIVATE cxx_std_20)
set_target_properties(tether_cache PROPERTIES OUTPUT_NAME tether_drop_in EXPORT_NAME drop_in_library
                                              CXX_VISIBILITY_PRESET hidden DEBUG_POSTFIX "")
target_link_libraries(tether_cache PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# It enters every process of a job, and must bring in no library that the program might have its own
# version of. So it has a private copy of the few parts of the C++ library that it uses.
target_compile_options(tether_cache PRIVATE -fno-exceptions -fno-sanitize=all -ffunction-sections)
target_link_options(tether_cache PRIVATE -static-libstdc++ -static-libgcc -fno-sanitize=all
                    LINKER:--as-needed,--gc-sections,--no-undefined,-Bsymbolic-functions,-z,nodelete
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
# The entry points in replacement.hpp are assembly. LTO cannot see them, and they have no endbr64.
target_compile_options(tether_cache PRIVATE -fno-lto)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(tether_cache PRIVATE -fcf-protection=return)
endif()
set_source_files_properties(function.cpp PROPERTIES COMPILE_OPTIONS
                            "-O2;-foptimize-sibling-calls;-fno-stack-protector")
if(tether_unity)
  set_target_properties(tether_cache PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # These define the drivers' own functions, or have assembly.
  set_source_files_properties(cuda.cpp hip.cpp batch/entries.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
# The loader must find the drop-in before the GPU's library, and link options come ahead of all
# libraries. But nvcc_wrapper moves -Wl options and paths that end in .so, so these avoid both.
foreach(option --push-state --no-as-needed "--library-path=$<TARGET_FILE_DIR:$<TARGET_NAME:tether_cache>>"
               --library=tether_drop_in --pop-state)
  target_link_options(tether_cache INTERFACE
                      "$<HOST_LINK:$<IF:$<LINK_LANG_AND_ID:CXX,GNU,Clang>,--for-linker=,LINKER:>${option}>")
endforeach()

add_executable(tether-run launcher.cpp ../core/src/base/error.cpp ../core/src/base/settings.cpp)
add_executable(Tether::tether-run ALIAS tether-run)
target_include_directories(tether-run PRIVATE ../core/include ../core/src)
target_compile_features(tether-run PRIVATE cxx_std_20)
# A sanitizer's library would refuse to start behind the user's own LD_PRELOAD.
target_compile_options(tether-run PRIVATE -fno-sanitize=all)
target_link_options(tether-run PRIVATE -fno-sanitize=all)
file(RELATIVE_PATH folder "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
target_compile_definitions(tether-run PRIVATE TETHER_RUN_LIBRARY="$<TARGET_FILE_NAME:tether_cache>"
                                              TETHER_RUN_LIBRARY_FOLDER="${folder}"
                                              TETHER_RUN_VERSION="${PROJECT_VERSION}")
add_dependencies(tether-run tether_cache)

if(TARGET tether)
  add_library(tether_drop_in INTERFACE)
  add_library(Tether::drop_in ALIAS tether_drop_in)
  set_target_properties(tether_drop_in PROPERTIES EXPORT_NAME drop_in)
  target_link_libraries(tether_drop_in INTERFACE tether tether_cache)
  install(TARGETS tether_cache tether_drop_in tether-run EXPORT TetherTargets)
else()
  install(TARGETS tether_cache tether-run)
  install(FILES ../LICENSE DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/Tether")
endif()
