// SPDX-License-Identifier: Apache-2.0
#include <rmm/device_buffer.hpp>
#include <tether/rmm.hpp>

#include "../support/fixture.hpp"
#include "../support/rmm_pool.hpp"

namespace tether::test {
namespace {

using Rmm = BackendTest<Cuda>;

TEST_F(Rmm, ItsBuffersShareAPoolsBudgetAndOutliveTheirStream) {
  const auto pool = Pool<Cuda>::create({.max_bytes = 8 * MiB});
  RmmResource resource(pool);
  const auto native = new_stream();
  {
    const rmm::device_buffer buffer(4 * MiB, native, rmm::device_async_resource_ref(resource));
    EXPECT_THROW(Instance<Cuda>::create({}, pool).workspace(6 * MiB), OutOfMemory);
    EXPECT_THROW(rmm::device_buffer(6 * MiB, native, rmm::device_async_resource_ref(resource)),
                 rmm::out_of_memory);
    api.destroy_stream(native);
  }
  EXPECT_TRUE(Instance<Cuda>::create({}, pool).workspace(6 * MiB).valid());
}

TEST_F(Rmm, APoolSharesItsBudget) {
  RmmPool budget(8 * MiB, 8 * MiB);
  const auto native = new_stream();
  {
    const Instance<Cuda> instance(from_stream_ref(rmm::cuda_stream_view(native)),
                                  pool_on(budget.ref()));
    const auto data = instance.workspace(6 * MiB);
    EXPECT_THROW(rmm::device_buffer(4 * MiB, native, budget.ref()), rmm::out_of_memory);
    EXPECT_THROW(instance.workspace(4 * MiB), OutOfMemory);
    api.destroy_stream(native);
  }
  release_unused();
  EXPECT_EQ(rmm::device_buffer(8 * MiB, rmm::cuda_stream_legacy, budget.ref()).size(), 8 * MiB);
}

}  // namespace
}  // namespace tether::test
