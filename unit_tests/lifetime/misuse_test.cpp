// SPDX-License-Identifier: Apache-2.0
#include "../support/fixture.hpp"

namespace tether::test {
namespace {

TETHER_SUITE(Misuse, Backends);

TYPED_TEST(Misuse, AnEmptyHandleIsNamed) {
  using B = TypeParam;
  EXPECT_ERROR(Instance<B>{}.fence(), "Instance::fence: the handle is empty");
  EXPECT_ERROR(Instance<B>{Stream<B>{}}, "empty");
  EXPECT_ERROR(Instance<B>{StreamRef<B>{}}, "empty");
  EXPECT_ERROR(Workspace<B>{}.data(), "empty");
  EXPECT_ERROR(Pool<B>{}.stats(), "empty");
  EXPECT_ERROR(Pool<B>{NativePoolRef<B>{}}, "empty");
  EXPECT_ERROR(Pool<B>{NativePool<B>{}}, "empty");
  EXPECT_ERROR(Cached<int>{}.get(), "empty");
  EXPECT_ERROR(Instance<B>::create().workspace(1).used_on(Instance<B>{}), "empty");
  EXPECT_ERROR(push_finalize_hook({}), "empty");
}

TYPED_TEST(Misuse, ABadNumberIsNamedWithItsRange) {
  using B = TypeParam;
  EXPECT_ERROR(Instance<B>::create({.device = 99}), "device 99. Pass a number from 0");
  EXPECT_ERROR(Pool<B>::create({.device = -2}), "device -2");
  EXPECT_ERROR(Stream<B>::create({.priority = -99}), "no priority -99");
  EXPECT_ERROR(partition<B>(-1), "count is -1");
  EXPECT_EQ(stats().live_streams, 0U);
}

TYPED_TEST(Misuse, AdoptRefusesWhatItMustNotDestroy) {
  using B = TypeParam;
  const auto native = this->new_stream();
  const auto owner = Stream<B>::adopt(native);
  EXPECT_ERROR(Stream<B>::adopt(native), "already adopted");
  EXPECT_ERROR(Stream<B>::adopt(Stream<B>::create().native()), "already adopted");
}

TYPED_TEST(Misuse, ADoubleDeallocateGoesToTheHandler) {
  const auto allocator = Instance<TypeParam>::create().allocator();
  char* data = allocator.allocate(1);
  allocator.deallocate(data, 1);
  allocator.deallocate(data, 1);
  const auto errors = this->sandbox.take_errors();
  ASSERT_EQ(errors.size(), 1U);
  EXPECT_MENTIONS(errors[0], "not a live allocation");
}

template <class B>
class WithoutDevice : public testing::Test {};
TYPED_TEST_SUITE(WithoutDevice, Backends);

TYPED_TEST(WithoutDevice, OnlyAskingForThatBackEndFails) {
  if (native_api<TypeParam>().missing().empty()) GTEST_SKIP() << "there is a device";
  const Sandbox sandbox;
  EXPECT_ERROR(Instance<TypeParam>::create(), " is usable");
  EXPECT_TRUE(Instance<Host>::create().valid());
}

}  // namespace
}  // namespace tether::test
