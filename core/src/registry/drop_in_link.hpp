// SPDX-License-Identifier: Apache-2.0
#pragma once

// All that Tether's pools and the drop-in know of each other: each can ask the other to return its
// unused memory to the driver.

namespace tether::detail {

using ReleaseMemory = void();

/// The drop-in exports this. It takes the pools' function and returns its own.
extern "C" ReleaseMemory* tether_drop_in_connect(ReleaseMemory* release);

/// Connects the pools to the drop-in, if the process has one.
void connect_to_drop_in();
/// Empties the drop-in's cache, if the process has one.
void release_drop_in_cache();

}  // namespace tether::detail
