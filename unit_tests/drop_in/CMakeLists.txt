add_test(NAME launcher COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/launcher_test" $<TARGET_FILE:tether-run>
                               $<TARGET_EXISTS:tether_preload> "${CMAKE_CXX_COMPILER}")

# One program for each vendor, which knows nothing of Tether. It must pass by itself too.
function(tether_test_calls vendor runtime)
  add_library(${vendor}_calls OBJECT ${vendor}_calls_test.cpp)
  add_library(${vendor}_library SHARED ${vendor}_library.cpp)
  target_link_libraries(${vendor}_library PRIVATE ${runtime})
  target_link_libraries(${vendor}_calls PUBLIC ${vendor}_library GTest::gtest_main Threads::Threads)
  target_include_directories(${vendor}_calls SYSTEM PRIVATE
                             $<TARGET_PROPERTY:${runtime},INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(${vendor}_calls PRIVATE
                             $<TARGET_PROPERTY:${runtime},INTERFACE_COMPILE_DEFINITIONS>)
  target_compile_features(${vendor}_calls PRIVATE cxx_std_20)
  foreach(way plain linked ${ARGN})
    add_executable(${vendor}_calls_${way})
    if(way STREQUAL "static")
      target_link_libraries(${vendor}_calls_${way} PRIVATE ${runtime}_static)
    endif()
    target_link_libraries(${vendor}_calls_${way} PRIVATE ${vendor}_calls ${runtime})
    add_test(NAME ${vendor}_calls_${way} COMMAND ${vendor}_calls_${way})
    if(NOT way STREQUAL "plain")
      target_link_libraries(${vendor}_calls_${way} PRIVATE Tether::drop_in)
      list(APPEND pooled ${vendor}_calls_${way})
    endif()
  endforeach()
  foreach(way plain linked)
    add_test(NAME ${vendor}_calls_${way}_run COMMAND tether-run $<TARGET_FILE:${vendor}_calls_${way}>)
    list(APPEND pooled ${vendor}_calls_${way}_run)
  endforeach()
  set_tests_properties(${pooled} PROPERTIES ENVIRONMENT "EXPECT_POOLS=1;TETHER_STATS=on"
                       PASS_REGULAR_EXPRESSION "the drop-in served [0-9]+ allocations, and passed on [1-9]"
                       FAIL_REGULAR_EXPRESSION "FAILED")
endfunction()

if(Tether_ENABLE_CUDA)
  tether_test_calls(cuda CUDA::cudart static)
endif()
if(Tether_ENABLE_HIP AND NOT TETHER_HIP_ON_NVIDIA)
  tether_test_calls(hip hip::host)
endif()
