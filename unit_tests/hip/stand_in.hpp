// SPDX-License-Identifier: Apache-2.0
#pragma once

// What tests can ask of the stand-in for AMD's runtime, beyond HIP's own calls.

namespace tether::stand_in {

/// Whether kernels and the host see each other's writes to this pinned memory at once.
bool is_coherent(const void* data);
/// Whether this page has been advised to be coarse-grained. That outlasts its allocation.
bool is_coarse_grained(const void* data);

}  // namespace tether::stand_in
