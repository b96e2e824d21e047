// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <tether/collect.hpp>
#include <tether/config.hpp>
#include <tether/coordinate.hpp>
#include <tether/error.hpp>
#include <tether/finalize.hpp>
#include <tether/instance.hpp>
#include <tether/kokkos/graph_capture.hpp>
#include <tether/kokkos/host_kernels.hpp>
#include <tether/memory_space.hpp>
#include <tether/replayer.hpp>
#include <tether/scalar.hpp>
#include <tether/stats.hpp>

// After the rest: it lists the back ends of this build.
#include <tether/backends.hpp>

namespace tether {

using DefaultExecutionSpace = DefaultBackend::execution_space;

}  // namespace tether
