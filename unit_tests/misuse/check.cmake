# SPDX-License-Identifier: Apache-2.0
foreach(target misuse space_as_backend)
  execute_process(COMMAND "${CMAKE_COMMAND}" --build "${BUILD}" --target ${target}
                  OUTPUT_VARIABLE part ERROR_VARIABLE part)
  string(APPEND output "${part}")
endforeach()
foreach(message "capture is not in Tether::core. Link Tether::tether"
                "capture: the function must take no argument, or"
                "then_host: the function must take no argument"
                "the key must be copyable, and have std::hash"
                "make must take no argument, and return the T"
                "take a back end, such as tether::Cuda")
  if(NOT output MATCHES "error[^\n]*${message}")
    message(SEND_ERROR "No error says \"${message}\":\n${output}")
  endif()
endforeach()
string(REGEX MATCHALL "include/tether/[^\n]*error[^\n]*" errors "${output}")
list(FILTER errors EXCLUDE REGEX "static.assert")
if(errors)
  message(SEND_ERROR "These errors come from inside Tether's headers: ${errors}")
endif()
