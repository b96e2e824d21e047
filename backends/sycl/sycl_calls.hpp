// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <tether/sycl.hpp>

#include "device/driver.hpp"

namespace tether::detail::sycl_backend {

template <class Call>
decltype(auto) checked(const char* name, const Call& call) try {
  return call();
} catch (const sycl::exception& error) {
  if (error.code() == sycl::errc::memory_allocation) {
    throw DeviceFull(std::string(name) + ": the device is out of memory. Drop some.");
  }
  fail(name, std::string(error.what()) +
                 ". Check the handles given to Tether, and earlier work for a fault");
}

inline sycl::queue& as_queue(void* stream) { return *static_cast<sycl::queue*>(stream); }

}  // namespace tether::detail::sycl_backend
