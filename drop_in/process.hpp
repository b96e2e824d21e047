#pragma once

#include "drop_in.hpp"

namespace tether::detail {

/// Makes the process's DropIn for one vendor, which is never destructed, and sees to fork and exit.
DropIn& make_drop_in(DriverFactory factory) noexcept;

/// Prints the statistics, or why no allocation was reached. `expected` says that the user asked
/// for this very process, so that it speaks even if the process never opened a GPU.
void report_drop_in(bool expected) noexcept;
/// Tells a job script's process that this one speaks for itself. Each way of loading defines it.
void note_gpu_process() noexcept;
void stand_down_drop_in() noexcept;

/// The vendor's function behind a replaced one. `linked` is what the linker found for it, which is
/// `own` again unless the vendor's runtime is static.
void* find_original(const char* name, void* linked, void* own) noexcept;

}  // namespace tether::detail

/// Defines a vendor's function twice. The linker's --wrap sends the program's own calls to the
/// first name. The weak second one serves shared libraries, and yields to a static runtime.
/// The body may call `original`. Each use starts a line, where CMake reads the name.
// NOLINTBEGIN(bugprone-reserved-identifier)
#define TETHER_REPLACE(name, parameters, ...)                                         \
  extern "C" Status __real_##name parameters;                                         \
  extern "C" [[gnu::visibility("default")]] Status __wrap_##name parameters {         \
    static const auto original = reinterpret_cast<decltype(&__real_##name)>(          \
        tether::detail::find_original(#name, reinterpret_cast<void*>(&__real_##name), \
                                      reinterpret_cast<void*>(&__wrap_##name)));      \
    return __VA_ARGS__;                                                               \
  }                                                                                   \
  extern "C" Status tether_##name parameters asm(#name)                               \
      __attribute__((weak, alias("__wrap_" #name)));
// NOLINTEND(bugprone-reserved-identifier)
