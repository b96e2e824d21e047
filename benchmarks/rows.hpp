// SPDX-License-Identifier: Apache-2.0
// Each function registers the rows of one source file, on every back end that has a device here.
#pragma once

namespace tether::bench {

void add_call_rows();
void add_step_rows();
void add_solver_rows();

}  // namespace tether::bench
