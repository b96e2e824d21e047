# SPDX-License-Identifier: Apache-2.0
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Tether")

install(TARGETS tether EXPORT TetherTargets)
install(EXPORT TetherTargets NAMESPACE Tether:: DESTINATION "${package_dir}")
foreach(dir IN LISTS tether_include_dirs)
  install(DIRECTORY "${dir}/tether" TYPE INCLUDE)
endforeach()
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/Tether")

configure_package_config_file(cmake/TetherConfig.cmake.in TetherConfig.cmake
                              INSTALL_DESTINATION "${package_dir}")
write_basic_package_version_file(TetherConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/TetherConfig.cmake"
              "${PROJECT_BINARY_DIR}/TetherConfigVersion.cmake" cmake/TetherKokkos.cmake
        DESTINATION "${package_dir}")

# For Makefiles. Its paths are relative to the file, so that an installation can be moved.
file(RELATIVE_PATH pc_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(RELATIVE_PATH pc_libdir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set(pc_cflags "")
set(pc_libs ${tether_wrap_options})
list(TRANSFORM pc_libs PREPEND -Wl,)
if(Kokkos_VERSION VERSION_LESS 4)
  list(APPEND pc_cflags -DKOKKOS_ENABLE_GNU_ATOMICS)
endif()
if(Tether_ENABLE_CUDA OR TETHER_HIP_ON_NVIDIA)
  list(APPEND pc_libs -L${CUDAToolkit_LIBRARY_DIR} -lcudart)
endif()
if(Tether_ENABLE_HIP AND NOT TETHER_HIP_ON_NVIDIA)
  list(APPEND pc_libs -L${hip_LIB_INSTALL_DIR} -lamdhip64)
endif()
if(Tether_ENABLE_SYCL)
  list(APPEND pc_cflags -fsycl)
  list(APPEND pc_libs -fsycl)
endif()
list(APPEND pc_libs -lpthread -ldl)
list(JOIN pc_cflags " " pc_cflags)
list(JOIN pc_libs " " pc_libs)
configure_file(cmake/tether.pc.in tether.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/tether.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "${PROJECT_SOURCE_DIR}/build/")
  include(CPack)
endif()
