// SPDX-License-Identifier: Apache-2.0
#include <tether/cccl.hpp>

#include "../support/fixture.hpp"

namespace tether::test {
namespace {

using Cccl = BackendTest<Cuda>;
using cuda::mr::device_accessible;
using cuda::mr::host_accessible;

#if CCCL_VERSION >= 3001000
static_assert(cuda::mr::resource_with<PoolResource<>, device_accessible>);
using AnyResource = cuda::mr::resource_ref<device_accessible>;
#else
static_assert(cuda::mr::async_resource_with<PoolResource<>, device_accessible>);
using AnyResource = cuda::mr::async_resource_ref<device_accessible>;
#endif
static_assert(
    cuda::mr::resource_with<PoolResource<host_accessible>, host_accessible, device_accessible>);
static_assert(!cuda::mr::resource_with<PoolResource<>, host_accessible>);

TEST_F(Cccl, AFreeIsSafeAfterItsStreamIsGone) {
  const Results results(api, KiB);
  const PoolResource<> resource;
  const auto native = new_stream();
  void* data = resource.allocate(cuda::stream_ref(native), KiB);
  Gate gate(api, native);
  api.fill(native, data, 3, KiB);
  api.copy(native, results.data(), data, KiB);
  api.destroy_stream(native);
  resource.deallocate(cuda::stream_ref(native), data, KiB);
  collect();
  EXPECT_EQ(default_pool<Cuda>().stats().bytes_pending, KiB);
  gate.open();
  release_unused();
  EXPECT_TRUE(results.all_are(3));
}

TEST_F(Cccl, APoolStandsOnAnyResource) {
  const auto budget = Pool<Cuda>::create({.max_bytes = 8 * MiB});
  PoolResource<> resource(budget);
  {
    const auto instance = Instance<Cuda>::create({}, pool_on(AnyResource(resource)));
    const auto data = instance.workspace(4 * MiB);
    EXPECT_EQ(budget.stats().bytes_in_use, 4 * MiB);
    EXPECT_THROW(instance.workspace(6 * MiB), OutOfMemory);
    EXPECT_THROW(resource.allocate_sync(6 * MiB), std::bad_alloc);
  }
  release_unused();
  EXPECT_EQ(budget.stats().bytes_in_use, 0U);
}

TEST_F(Cccl, StreamsGoBothWaysAndFalsePromisesAreRefused) {
  const auto instance = Instance<Cuda>::create();
  EXPECT_EQ(from_stream_ref(to_stream_ref(instance)).native(), instance.native());
  EXPECT_ERROR(PoolResource<>().allocate_sync(1, 512), "aligns to 256");
  if (!unified_build) {
    EXPECT_ERROR(PoolResource<host_accessible>(), "host cannot reach");
  }
}

}  // namespace
}  // namespace tether::test
