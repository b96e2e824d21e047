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

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "${PROJECT_SOURCE_DIR}/build/")
  include(CPack)
endif()
