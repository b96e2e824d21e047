# SPDX-License-Identifier: Apache-2.0
find_package(GTest REQUIRED)

# Optimising the tests takes far longer than it saves.
string(REGEX REPLACE "-O[1-3s]" "" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-missing-field-initializers>)

add_library(tether_test_support OBJECT support/gate.cpp support/sandbox.cpp)
target_link_libraries(tether_test_support PUBLIC tether_native_api GTest::gtest)
target_include_directories(tether_test_support PUBLIC "${PROJECT_SOURCE_DIR}/core/src")

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PRIVATE tether_test_support)

# A fresh process finds faults in Tether's first calls, but starting CUDA takes a second each time.
string(COMPARE EQUAL ${TETHER_DEFAULT_BACKEND} Host is_on_host)
option(Tether_SPLIT_TESTS "Run each test in a process of its own" ${is_on_host})

# Registers each test of a program by name, or the whole program. Tests that fill the card run alone.
include(GoogleTest)
set(fills "*Card*")
function(tether_discover target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TEST_PREFIX;TEST_FILTER;ENVIRONMENT" "")
  set(common DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_PREFIX "${arg_TEST_PREFIX}"
             PROPERTIES TIMEOUT 600)
  if(arg_ENVIRONMENT)
    list(APPEND common ENVIRONMENT "${arg_ENVIRONMENT}")
  endif()
  if(NOT Tether_SPLIT_TESTS)
    set(name ${arg_TEST_PREFIX}all_of_${target})
    add_test(NAME ${name} COMMAND ${target}
             "--gtest_filter=$<IF:$<BOOL:${arg_TEST_FILTER}>,${arg_TEST_FILTER},-${fills}>")
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${arg_ENVIRONMENT}")
  elseif(arg_TEST_FILTER)
    gtest_discover_tests(${target} TEST_FILTER "${arg_TEST_FILTER}" ${common})
  else()
    gtest_discover_tests(${target} TEST_FILTER "-${fills}" ${common})
    gtest_discover_tests(${target} TEST_FILTER "${fills}" ${common} RUN_SERIAL ON)
  endif()
endfunction()

# A suite links Tether::core alone, unless it is made with tether_add_replay_suite.
function(tether_add_suite name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_main tether_test_support)
  tether_discover(${name} TEST_PREFIX ${name}.)
endfunction()

function(tether_add_replay_suite name)
  tether_add_suite(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE Tether::tether)
endfunction()

add_library(lifetime_objects OBJECT lifetime/cached_test.cpp lifetime/capture_test.cpp
            lifetime/data_model_test.cpp lifetime/finalize_test.cpp lifetime/misuse_test.cpp
            lifetime/policy_test.cpp lifetime/pool_test.cpp lifetime/stream_test.cpp
            lifetime/threads_test.cpp lifetime/workspace_test.cpp)
target_link_libraries(lifetime_objects PRIVATE tether_test_support)
if(Tether_ENABLE_SYCL)
  target_sources(lifetime_objects PRIVATE lifetime/sycl_test.cpp)
endif()
tether_add_suite(lifetime_tests $<TARGET_OBJECTS:lifetime_objects>)
add_library(graph_objects OBJECT lifetime/graph_test.cpp)
target_link_libraries(graph_objects PRIVATE tether_test_support Tether::tether)
tether_add_replay_suite(graph_tests $<TARGET_OBJECTS:graph_objects>)

tether_add_suite(kokkos_tests kokkos/containers_test.cpp kokkos/hand_off_test.cpp
                 kokkos/host_algorithms_test.cpp kokkos/host_space_test.cpp kokkos/library_test.cpp
                 kokkos/scalar_test.cpp kokkos/space_test.cpp kokkos/view_test.cpp)
tether_add_replay_suite(replay_tests kokkos/explain_test.cpp kokkos/host_steps_test.cpp kokkos/replay_lifetime_test.cpp
                        kokkos/replay_modes_test.cpp kokkos/replay_test.cpp kokkos/replay_threads_test.cpp
                        kokkos/replay_views_test.cpp kokkos/tools_test.cpp kokkos/unlinked_test.cpp)

set_source_files_properties(kokkos/explain_test.cpp PROPERTIES COMPILE_OPTIONS -g) # for source lines

# It gets Kokkos's headers alone, and finds Kokkos's functions in the program or in a shared Kokkos.
add_library(unlinked_library SHARED kokkos/unlinked_library.cpp)
target_include_directories(unlinked_library SYSTEM PRIVATE $<TARGET_PROPERTY:tether_core,INCLUDE_DIRECTORIES>)
target_compile_options(unlinked_library PRIVATE $<TARGET_PROPERTY:tether_core,COMPILE_OPTIONS>)
target_compile_definitions(unlinked_library PRIVATE $<TARGET_PROPERTY:tether_core,COMPILE_DEFINITIONS>)
target_compile_features(unlinked_library PRIVATE cxx_std_20)
if(TETHER_DEFAULT_BACKEND STREQUAL "Sycl")
  target_link_options(unlinked_library PRIVATE -fsycl)
endif()
target_link_libraries(replay_tests PRIVATE unlinked_library)

tether_add_replay_suite(replay_model_tests kokkos/replay_model_test.cpp)
if(TETHER_DEFAULT_BACKEND STREQUAL "Cuda")
  target_sources(replay_tests PRIVATE kokkos/cuda_space_test.cpp)
  if(NOT Tether_SPLIT_TESTS)
    add_test(NAME replay_tests.that_fill_the_card COMMAND replay_tests "--gtest_filter=${fills}")
    set_tests_properties(replay_tests.that_fill_the_card PROPERTIES TIMEOUT 600 RUN_SERIAL ON)
  endif()
  tether_add_replay_suite(cuda_libraries_tests kokkos/cuda_libraries_test.cpp)
  target_link_libraries(cuda_libraries_tests PRIVATE CUDA::cublas CUDA::cufft)
endif()
if(TARGET Kokkos::kokkoskernels)
  tether_add_suite(kokkos_kernels_tests bridges/kokkos_kernels_test.cpp)
  target_link_libraries(kokkos_kernels_tests PRIVATE Kokkos::kokkoskernels)
endif()
if(Tether_ENABLE_CUDA)
  tether_add_suite(cccl_tests bridges/cccl_test.cpp)
  target_compile_definitions(cccl_tests PRIVATE LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE)
  # CUDA 13 moved CCCL to a folder that only nvcc and newer CMakes know.
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl_folders)
  target_include_directories(cccl_tests SYSTEM PRIVATE ${cccl_folders})
  if(rmm_FOUND)
    target_sources(cccl_tests PRIVATE bridges/rmm_test.cpp)
    target_link_libraries(cccl_tests PRIVATE rmm::rmm)
  endif()
endif()
add_executable(process_tests process/process_test.cpp support/main.cpp)
target_link_libraries(process_tests PRIVATE tether_test_support)
tether_discover(process_tests TEST_PREFIX process_tests.)
target_compile_definitions(process_tests PRIVATE TESTS_START_KOKKOS)

tether_add_replay_suite(sim_tests sim/backend.cpp sim/devices_test.cpp sim/machine.cpp sim/model.cpp
                        sim/model_test.cpp sim/orders_test.cpp sim/pool_promises_test.cpp sim/user.cpp
                        sim/user_memory.cpp sim/user_streams.cpp)

tether_discover(lifetime_tests TEST_PREFIX mark_thread. ENVIRONMENT TETHER_MARKS=thread TEST_FILTER "*/*")
tether_discover(graph_tests TEST_PREFIX mark_thread. ENVIRONMENT TETHER_MARKS=thread TEST_FILTER "*/*")
# With these marks a capture on the host stops collection, as one on a GPU does.
tether_discover(replay_model_tests TEST_PREFIX mark_thread. ENVIRONMENT TETHER_MARKS=thread TEST_FILTER "*/*")

if(Kokkos_ENABLE_OPENMP)
  add_test(NAME kokkos_tests_with_bound_threads COMMAND kokkos_tests --gtest_filter=Host*)
  set_tests_properties(kokkos_tests_with_bound_threads PROPERTIES ENVIRONMENT
                       "OMP_PROC_BIND=spread;OMP_PLACES=threads")
endif()

add_executable(released_names process/released_names.cpp)
target_link_libraries(released_names PRIVATE Tether::tether GTest::gtest_main)
add_test(NAME released_names COMMAND released_names)

add_test(NAME layers COMMAND ${CMAKE_COMMAND} -P "${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake")
add_subdirectory(misuse)
add_subdirectory(drop_in)
if(Tether_ENABLE_HIP AND NOT TETHER_HIP_ON_NVIDIA AND NOT Kokkos_ENABLE_HIP)
  add_subdirectory(hip)
endif()
include(manual.cmake)

if(tether_unity)
  set_target_properties(lifetime_objects sim_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  # A GPU's compiler takes minutes for such a unit, and its machine has cores for the single files.
  set_target_properties(kokkos_tests replay_tests PROPERTIES UNITY_BUILD ${is_on_host})
endif()
