// SPDX-License-Identifier: Apache-2.0
// Makes sure that the linker's wraps apply to the code that includes this header.
#pragma once

#include <tether/kokkos/view_record.hpp>
#include <tether/wrapped_symbols.hpp>

namespace tether::detail::kokkos {

/// Only the option --wrap defines this symbol, so a link without Tether's options fails.
void link_with_tethers_options(RecordBase* record) asm("__real_" TETHER_SYMBOL_increment);
[[gnu::used]] static void (*const needs_link_options)(RecordBase*) = &link_with_tethers_options;

RecordBase* wrap_probe();
/// Refuses the capture unless the wrap has just seen the probe.
void require_probe_seen();

/// GCC's link-time optimisation of both a program and Kokkos skips the wraps without a word. This
/// is inlined so that it shares the fate of the user's code.
[[gnu::always_inline]] inline void check_wraps() {
  RecordBase::increment(wrap_probe());
  require_probe_seen();
}

}  // namespace tether::detail::kokkos
