// What only Tether::drop_in has.

#include <dlfcn.h>

#include "process.hpp"

namespace {

/// Under tether-run too, a program has one set of pools.
[[gnu::constructor]] void take_over() {
  if (void* other = dlsym(RTLD_DEFAULT, "tether_run_stand_down"))
    reinterpret_cast<void (*)()>(other)();
}

[[gnu::destructor]] void report() { tether::detail::report_drop_in(false); }

}  // namespace

void tether::detail::note_gpu_process() noexcept {}

/// The target's link options name this, so that the linker takes this file.
extern "C" const int tether_drop_in = 0;
