# SPDX-License-Identifier: Apache-2.0
# A Kokkos that was built with CUDA or HIP as a CMake language needs that of all who include it.

if(Kokkos_COMPILE_LANGUAGE MATCHES "^(CUDA|HIP)$")
  if(NOT DEFINED CMAKE_${Kokkos_COMPILE_LANGUAGE}_ARCHITECTURES)
    set(CMAKE_${Kokkos_COMPILE_LANGUAGE}_ARCHITECTURES ${Kokkos_${Kokkos_COMPILE_LANGUAGE}_ARCHITECTURES})
  endif()
  enable_language(${Kokkos_COMPILE_LANGUAGE})
  set(CMAKE_${Kokkos_COMPILE_LANGUAGE}_STANDARD 20)
  set(CMAKE_${Kokkos_COMPILE_LANGUAGE}_EXTENSIONS OFF)
endif()

# Sets it for the sources of all targets in and below `folder`, but for those that see no Kokkos.
function(tether_use_kokkos_language folder)
  get_filename_component(name "${folder}" NAME)
  if(NOT Kokkos_COMPILE_LANGUAGE MATCHES "^(CUDA|HIP)$"
     OR (NOT folder STREQUAL PROJECT_SOURCE_DIR AND name MATCHES "^(core|drop_in)$"))
    return()
  endif()
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
      get_filename_component(source "${source}" ABSOLUTE BASE_DIR "${folder}")
      set_source_files_properties("${source}" DIRECTORY "${folder}"
                                  PROPERTIES LANGUAGE ${Kokkos_COMPILE_LANGUAGE})
    endforeach()
  endforeach()
  get_directory_property(folders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(below IN LISTS folders)
    tether_use_kokkos_language("${below}")
  endforeach()
endfunction()
