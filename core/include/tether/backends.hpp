// SPDX-License-Identifier: Apache-2.0
#pragma once

// The back ends of this build.

#include <tether/config.hpp>
#include <tether/host.hpp>

#ifdef TETHER_ENABLE_CUDA
#include <tether/cuda.hpp>
#endif
#ifdef TETHER_ENABLE_HIP
#include <tether/hip.hpp>
#endif
#ifdef TETHER_ENABLE_SYCL
#include <tether/sycl.hpp>
#endif
