# SPDX-License-Identifier: Apache-2.0
# Debian's Kokkos 3 names an include folder that does not exist.
if(Kokkos_INCLUDE_DIRS AND TARGET trilinos_kokkoscore)
  set_target_properties(Kokkos::kokkos PROPERTIES INTERFACE_INCLUDE_DIRECTORIES
                                                  "${Kokkos_INCLUDE_DIRS}")
endif()
