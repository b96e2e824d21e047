// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <tether/wrapped_symbols.hpp>

/// Begins the function to which the linker sends the program's calls of a symbol, and declares
/// `real_##name` for the original. cmake/TetherWraps.cmake lists the symbol of each `name`.
#define TETHER_WRAP(Result, name, ...)                                                  \
  Result real_##name(__VA_ARGS__) asm("__real_" TETHER_SYMBOL_##name);                  \
  [[gnu::used]] Result wrapped_##name(__VA_ARGS__) asm("__wrap_" TETHER_SYMBOL_##name); \
  Result wrapped_##name(__VA_ARGS__)
