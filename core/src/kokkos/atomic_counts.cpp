// SPDX-License-Identifier: Apache-2.0
// A Kokkos 3 for Serial alone counts a View's holders with plain operations, which host instances
// would race on. The linker sends the program's calls here; see cmake/TetherWraps.cmake.

#include <atomic>
#include <tether/kokkos/version.hpp>

#if KOKKOS_VERSION < 40000

namespace {

using Record = Kokkos::Impl::SharedAllocationRecord<void, void>;

struct CountOf : Record {
  static std::atomic_ref<int> get(Record* record) {
    return std::atomic_ref<int>(record->*&CountOf::m_count);
  }
};

}  // namespace

#define TETHER_RECORD_CALL(way, name) \
  asm("__" way "__ZN6Kokkos4Impl22SharedAllocationRecordIvvE9" name "EPS2_")

namespace tether::detail::kokkos {

Record* kokkos_decrement(Record* record) TETHER_RECORD_CALL("real", "decrement");
void increment(Record* record) TETHER_RECORD_CALL("wrap", "increment");
Record* decrement(Record* record) TETHER_RECORD_CALL("wrap", "decrement");

void increment(Record* record) { CountOf::get(record).fetch_add(1, std::memory_order_relaxed); }

Record* decrement(Record* record) {
  const std::atomic_ref<int> count = CountOf::get(record);
  for (int seen = count.load(); seen > 1;) {
    if (count.compare_exchange_weak(seen, seen - 1)) return record;
  }
  return kokkos_decrement(record);  // the last holder races with nobody
}

}  // namespace tether::detail::kokkos

#endif
