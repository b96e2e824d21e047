# Programs that know nothing of Tether. ./run drop-in times one binary with and without tether-run.

add_executable(tether_unmodified kokkos.cpp)
target_link_libraries(tether_unmodified PRIVATE Kokkos::kokkos benchmark::benchmark)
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
