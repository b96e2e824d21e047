# Tether::drop_in, and tether-run with the library that it preloads. None of it sees Kokkos.

set(vendors "")
set(runtimes "")
if(Tether_ENABLE_CUDA)
  list(APPEND vendors cuda)
  list(APPEND runtimes CUDA::cudart)
endif()
if(Tether_ENABLE_HIP AND NOT TETHER_HIP_ON_NVIDIA)
  list(APPEND vendors hip)
  list(APPEND runtimes hip::host)
endif()

add_library(tether_drop_in_settings INTERFACE)
target_include_directories(tether_drop_in_settings INTERFACE . ../core/include ../core/src
                                                             "${PROJECT_BINARY_DIR}/include")
target_compile_features(tether_drop_in_settings INTERFACE cxx_std_20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_library(tether_drop_in_logic OBJECT drop_in.cpp)
target_link_libraries(tether_drop_in_logic PUBLIC tether_drop_in_settings)

add_library(tether_drop_in_calls OBJECT process.cpp)
target_link_libraries(tether_drop_in_calls PRIVATE tether_drop_in_settings ${runtimes})
set(wraps "")
foreach(vendor IN LISTS vendors)
  target_sources(tether_drop_in_calls PRIVATE ${vendor}_calls.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${vendor}_calls.cpp)
  file(STRINGS ${vendor}_calls.cpp ${vendor}_names REGEX "^TETHER_REPLACE")
  list(TRANSFORM ${vendor}_names REPLACE "^TETHER_REPLACE\\(([A-Za-z0-9_]+).*" "\\1")
  list(TRANSFORM ${vendor}_names PREPEND "LINKER:--wrap=" OUTPUT_VARIABLE options)
  # With a shared Kokkos, the program itself may call none of them.
  list(APPEND wraps ${options} LINKER:--undefined=__wrap_${vendor}Malloc)
endforeach()
set(objects $<TARGET_OBJECTS:tether_drop_in_logic> $<TARGET_OBJECTS:tether_drop_in_calls>)

add_library(tether_drop_in_main OBJECT linked.cpp)
target_link_libraries(tether_drop_in_main PRIVATE tether_drop_in_settings)
add_library(tether_drop_in STATIC ${objects} $<TARGET_OBJECTS:tether_drop_in_main>)
add_library(Tether::drop_in ALIAS tether_drop_in)
set_target_properties(tether_drop_in PROPERTIES EXPORT_NAME drop_in)
target_link_libraries(tether_drop_in PUBLIC tether ${CMAKE_DL_LIBS})
target_link_options(tether_drop_in INTERFACE "$<HOST_LINK:${wraps};LINKER:--undefined=tether_drop_in>")

set(cuda_version libcudart.so.${CUDAToolkit_VERSION_MAJOR})
if(Tether_ENABLE_CUDA)
  # A static runtime takes the plain names. These reach a shared Kokkos beside it all the same.
  if(CUDAToolkit_VERSION VERSION_LESS 12.3)
    list(FILTER cuda_names EXCLUDE REGEX ToGraph)
  endif()
  list(TRANSFORM cuda_names REPLACE ".+" "\"\\0@${cuda_version}\" = __wrap_\\0" OUTPUT_VARIABLE lines)
  file(CONFIGURE OUTPUT exports.ld CONTENT "@lines@;\n" @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/exports.ld" DESTINATION "${CMAKE_INSTALL_LIBDIR}/tether")
  set(script "$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/tether>/exports.ld")
  target_link_options(tether_drop_in INTERFACE
                      "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:$<HOST_LINK:LINKER:${script}>>")
endif()

add_executable(tether-run launcher.cpp ../core/src/base/error.cpp ../core/src/base/settings.cpp)
add_executable(Tether::tether-run ALIAS tether-run)
target_link_libraries(tether-run PRIVATE tether_drop_in_settings)
file(RELATIVE_PATH folder "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/tether")
target_compile_definitions(tether-run PRIVATE TETHER_RUN_LIBRARY="libtether_preload.so"
                           TETHER_RUN_LIBRARY_FOLDER="${folder}" TETHER_RUN_HAS_GPU=$<BOOL:${vendors}>)
install(TARGETS tether_drop_in tether-run EXPORT TetherTargets)

if(NOT vendors)
  message(STATUS "Tether has no GPU back end here, so Tether::drop_in replaces nothing")
  return()
endif()

list(TRANSFORM vendors REPLACE ".+" "preloaded_\\0.cpp" OUTPUT_VARIABLE drivers)
add_library(tether_preload MODULE preloaded.cpp ${drivers} ${objects} $<TARGET_OBJECTS:tether_core>)
target_link_libraries(tether_preload PRIVATE tether_drop_in_settings ${runtimes} Threads::Threads
                                             ${CMAKE_DL_LIBS})
set_target_properties(tether_preload PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(tether-run tether_preload)
install(TARGETS tether_preload DESTINATION "${CMAKE_INSTALL_LIBDIR}/tether")

# Its core must not meet one in the program, nor its calls those of another major version of CUDA.
file(CONFIGURE OUTPUT preload.map
     CONTENT "${cuda_version} { global: cuda*; local: _Z*6tether*; __wrap_*; };\n")
target_link_options(tether_preload PRIVATE ${wraps} LINKER:-Bsymbolic LINKER:--no-undefined
                    "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/preload.map")
