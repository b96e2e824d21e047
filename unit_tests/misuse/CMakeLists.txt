# SPDX-License-Identifier: Apache-2.0
# These files must fail to compile, with one clear line for each of their mistakes.
foreach(name misuse space_as_backend)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(${name} PRIVATE Tether::core)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()
add_test(NAME misuse_is_named_at_compile_time
         COMMAND ${CMAKE_COMMAND} "-DBUILD=${CMAKE_BINARY_DIR}" -P "${CMAKE_CURRENT_SOURCE_DIR}/check.cmake")
set_tests_properties(misuse_is_named_at_compile_time PROPERTIES RUN_SERIAL ON)
