// SPDX-License-Identifier: Apache-2.0
// A Thrust sort and a CUB reduction that take their scratch from the instance.

#include <thrust/execution_policy.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include <cub/device/device_reduce.cuh>
#include <iostream>
#include <tether/tether.hpp>

namespace {

using Ints = Kokkos::View<int*, tether::MemorySpace<>>;

void sort(const tether::Instance<>& instance, const Ints& keys) {
  auto allocator = instance.allocator();
  thrust::sort(thrust::cuda::par_nosync(allocator).on(instance.native()), keys.data(),
               keys.data() + keys.size());
}

bool sum(const tether::Instance<>& instance, const Ints& keys, long* total) {
  std::size_t bytes = 0;
  const auto reduce = [&](void* scratch) {
    return cub::DeviceReduce::Sum(scratch, bytes, keys.data(), total, keys.size(),
                                  instance.native()) == cudaSuccess;
  };
  if (!reduce(nullptr)) return false;
  auto allocator = instance.allocator();
  char* scratch = allocator.allocate(bytes);
  const bool queued = reduce(scratch);
  allocator.deallocate(scratch, bytes);  // the reduction may still be in flight
  return queued;
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  constexpr int count = 1 << 20;
  const auto instance = tether::Instance<>::create();
  const Ints keys(Kokkos::view_alloc(instance.space(), "keys"), count);
  const Kokkos::View<long, tether::PinnedSpace<>> total("total");
  const Kokkos::View<int*, tether::PinnedSpace<>> sorted("sorted", count);

  thrust::sequence(thrust::cuda::par_nosync.on(instance.native()), keys.data(), keys.data() + count,
                   count - 1, -1);
  sort(instance, keys);
  bool correct = sum(instance, keys, total.data());
  Kokkos::deep_copy(instance.space(), sorted, keys);
  instance.fence();

  for (int i = 0; i < count; ++i) correct &= sorted(i) == i;
  correct &= total() == long{count} * (count - 1) / 2;
  // The sort's second buffer came from Tether.
  correct &= instance.pool().stats().peak_bytes_in_use >= 2 * sizeof(int) * count;
  std::cout << (correct ? "sorted and summed\n" : "WRONG\n") << tether::stats();
  return correct ? 0 : 1;
}
