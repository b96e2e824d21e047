// SPDX-License-Identifier: Apache-2.0
// This mistake has a file of its own, because nvcc reports no other after it.
#include <tether/tether.hpp>

static_assert(!tether::Backend<Kokkos::DefaultExecutionSpace>);
