// SPDX-License-Identifier: Apache-2.0
#include "openmp.hpp"

#include <sched.h>

#include <vector>

#ifdef _OPENMP
#include <omp.h>
#else
extern "C" {
[[gnu::weak]] int omp_get_num_places();
[[gnu::weak]] int omp_get_place_num_procs(int place);
[[gnu::weak]] void omp_get_place_proc_ids(int place, int* cores);
}
#endif

namespace tether::host {

bool in_openmp_region() noexcept {
#ifdef _OPENMP
  return omp_get_level() != 0;
#else
  return false;  // Kokkos::Serial does not mind
#endif
}

void leave_openmp_place([[maybe_unused]] int threads) noexcept {
#ifndef _OPENMP
  if (&omp_get_num_places == nullptr) return;
#endif
  cpu_set_t all{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    for (const int core : cores) CPU_SET(core, &all);
  }
  if (CPU_COUNT(&all) == 0) return;
  // OpenMP binds a thread once, as it first joins a team.
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
#endif
  sched_setaffinity(0, sizeof all, &all);
}

}  // namespace tether::host
