// SPDX-License-Identifier: Apache-2.0
#pragma once

// On AMD, an event refers to the stream that it was recorded on, and the runtime reads that stream
// even after it has been destroyed. A device synchronize also misses a stream that another thread
// is destroying. So Tether steps in before every hipStreamDestroy, which blocks anyway.

struct ihipStream_t;

namespace tether::detail::hip_backend {

/// Tether defines hipStreamDestroy itself. Where the loader has found HIP's definition first, as
/// it does when Tether comes in with a plugin, this sends the loaded libraries' calls to Tether's.
void watch_stream_destroy();
/// Calls HIP's own function, and returns its status.
int destroy_unwatched(ihipStream_t* stream);

}  // namespace tether::detail::hip_backend
