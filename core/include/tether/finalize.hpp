// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <functional>

namespace tether {

/// Finalize's phases, in order. Each runs its hooks, waits for all work, and tears down.
enum class Phase : std::uint8_t { instances, workspaces, streams };

/// Names a pushed hook. A default-constructed one names none.
enum class HookId : std::uint64_t {};

/// Runs `hook` once in `phase`, last pushed first. Thread-safe, and never waits. Throws Error
/// if that phase is over, or `hook` is empty. The default phase is `instances`.
HookId push_finalize_hook(Phase phase, std::function<void()> hook);
HookId push_finalize_hook(std::function<void()> hook);

/// Returns false if the hook has started, or was cancelled before. Thread-safe; never throws.
bool cancel_finalize_hook(HookId id);

/// Tears Tether down for good; Kokkos::finalize calls it. It waits for all work, and for a
/// finalize on another thread. Errors go to the error handler.
/// Other threads may copy and drop handles meanwhile, but not use them.
void finalize();

/// Whether finalize has run to its end.
bool is_finalized() noexcept;

}  // namespace tether
