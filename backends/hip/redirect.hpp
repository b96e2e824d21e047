// SPDX-License-Identifier: Apache-2.0
#pragma once

namespace tether::detail::hip_backend {

/// Makes every library that is loaded now call `replacement` in place of the function `name`, by
/// rewriting its table of imports. It returns at once if nothing was loaded since the last call.
void redirect_calls(const char* name, void* replacement);

}  // namespace tether::detail::hip_backend
