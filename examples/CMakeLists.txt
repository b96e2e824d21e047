# SPDX-License-Identifier: Apache-2.0
function(tether_add_example name)
  add_executable(tether_${name} ${name}.cpp)
  target_link_libraries(tether_${name} PRIVATE Tether::tether ${ARGN})
endfunction()

tether_add_example(demo)
add_test(NAME demo COMMAND tether_demo --drop-in $<TARGET_FILE:tether-run>)
add_dependencies(tether_demo tether-run)

tether_add_example(multi_patch)
add_test(NAME multi_patch COMMAND tether_multi_patch)

tether_add_example(missing_fence)
add_test(NAME missing_fence_mended COMMAND tether_missing_fence mended)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  add_test(NAME missing_fence_is_caught COMMAND tether_missing_fence)
  set_tests_properties(missing_fence_is_caught PROPERTIES PASS_REGULAR_EXPRESSION
                                                          "ThreadSanitizer: data race")
endif()

if(TETHER_DEFAULT_BACKEND STREQUAL "Cuda")
  tether_add_example(fft CUDA::cufft)
  tether_add_example(cub_thrust)
  tether_add_example(cublas CUDA::cublas)
  add_test(NAME cublas COMMAND tether_cublas)
  add_test(NAME fft COMMAND tether_fft)
  add_test(NAME cub_thrust COMMAND tether_cub_thrust)
endif()

option(Tether_ENABLE_PYTHON_EXAMPLE "Build the example of a Python module" OFF)
if(Tether_ENABLE_PYTHON_EXAMPLE)
  add_subdirectory(python)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_FOUND)
  tether_add_example(mpi_heat MPI::MPI_CXX)
  set(mpirun ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2)
  set(program $<TARGET_FILE:tether_mpi_heat>)
  add_test(NAME mpi_heat_mpi-first COMMAND ${mpirun} ${program} mpi-first)
  add_test(NAME mpi_heat_kokkos-first COMMAND ${mpirun} ${program} kokkos-first)
  add_test(NAME mpi_heat_drop_in COMMAND ${mpirun} $<TARGET_FILE:tether-run> ${program} mpi-first)
  # Open MPI otherwise refuses root, as in a container, and a machine with one core.
  set(open_mpi OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
               OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
               OMPI_MCA_btl=self,vader)
  set_tests_properties(mpi_heat_mpi-first mpi_heat_kokkos-first mpi_heat_drop_in
                       PROPERTIES ENVIRONMENT "${open_mpi}" TIMEOUT 120)
else()
  message(STATUS "No MPI found: the MPI example is left out")
endif()
