// SPDX-License-Identifier: Apache-2.0
// What is particular to SYCL: counted queues, contexts, and queues that only Kokkos knows.

#include <thread>

#include "../support/fixture.hpp"

namespace tether::test {
namespace {

const sycl::property::queue::in_order in_order;

class SyclQueues : public BackendTest<Sycl> {
 protected:
  sycl::queue in_new_context() {
    const sycl::device device = new_stream().get_device();
    return sycl::queue(sycl::context(device), device, in_order);
  }
};

TEST_F(SyclQueues, AnOutOfOrderOneIsRefusedByName) {
  const sycl::queue queue(new_stream().get_device());
  EXPECT_ERROR(StreamRef<Sycl>{queue}, "out-of-order");
  EXPECT_ERROR(Stream<Sycl>::adopt(queue), "out-of-order");
}

TEST_F(SyclQueues, OneThatItsOwnerDroppedStillProtectsMemoryAndThenGoes) {
  Witness queue;
  std::optional<Gate> gate;
  {
    const sycl::queue native(
        new_stream().get_device(), [held = queue.object()](const sycl::exception_list&) {},
        in_order);
    gate.emplace(api, native);
    const auto instance = wrap(native);
    const auto data = instance.workspace(KiB);
    data.attach(0);
    instance.detach();
  }
  collect();
  EXPECT_EQ(stats().bytes_pending, KiB);
  EXPECT_FALSE(queue.gone());
  gate.reset();
  release_unused();
  EXPECT_TRUE(collect_until([&] { return queue.gone(); }));
}

TEST_F(SyclQueues, ContextsNeverShareAPool) {
  const auto usual = Instance<Sycl>::create();
  const sycl::queue queue = in_new_context();
  const auto apart = wrap(queue);
  EXPECT_NE(apart.pool(), usual.pool());
  EXPECT_EQ(wrap(sycl::queue(queue.get_context(), queue.get_device(), in_order)).pool(),
            apart.pool());
  EXPECT_EQ(sycl::get_pointer_type(apart.workspace(KiB).data(), queue.get_context()),
            sycl::usm::alloc::device);
  EXPECT_EQ(Instance<Sycl>::create({}, apart.pool()).native().get_context(), queue.get_context());
  EXPECT_ERROR((Instance<Sycl>{StreamRef<Sycl>{queue}, usual.pool()}), "one device for both");
  EXPECT_ERROR(usual.workspace(KiB).used_on(apart), "keep_alive");
  EXPECT_ERROR(for (int i = 0; i < 16; ++i) wrap(in_new_context()), "share a context");
}

TEST_F(SyclQueues, AFaultComesOutOfTheNextFence) {
  const auto instance = Instance<Sycl>::create();
  api.callback(instance.native(), [] { throw sycl::exception(sycl::errc::runtime, "broken"); });
  EXPECT_ERROR(instance.fence(), "broken");
  instance.fence();
}

TEST_F(SyclQueues, ARecordingOneIsLeftAlone) {
  sycl::queue queue = new_stream();
  const auto instance = wrap(queue);
  auto data = instance.workspace(KiB);
  data.attach(0);
  sycl::ext::oneapi::experimental::command_graph graph(queue);
  graph.begin_recording(queue);
  data = {};
  EXPECT_ERROR(collect(), "CaptureGuard");
  EXPECT_ERROR(instance.workspace(KiB), "before the capture");
  graph.end_recording();
  EXPECT_TRUE(graph.get_nodes().empty());
  EXPECT_TRUE(collect_until([] { return stats().bytes_pending == 0; }));
}

TEST_F(SyclQueues, FinalizeWaitsForTheOthersBesideOneThatIsStillRecording) {
  std::vector<sycl::queue> queues;
  std::atomic<int> finished = 0;
  for (int i = 0; i < 8; ++i) wrap(queues.emplace_back(new_stream()));
  sycl::ext::oneapi::experimental::command_graph graph(queues[3]);
  graph.begin_recording(queues[3]);
  for (const int i : {0, 1, 2, 4, 5, 6, 7}) {
    api.callback(queues[i],
                 [&] { std::this_thread::sleep_for(std::chrono::milliseconds(20)), ++finished; });
  }
  finalize();
  EXPECT_EQ(finished, 7);
  EXPECT_MENTIONS(sandbox.take_errors().at(0), "recording");
  graph.end_recording();
}

#ifdef KOKKOS_ENABLE_SYCL
using Bytes = Kokkos::View<char*, MemorySpace<Sycl>>;

TEST_F(SyclQueues, ViewsWaitForThoseThatOnlyKokkosKnows) {
  for (const Kokkos::SYCL& stock : {Kokkos::SYCL(), Kokkos::SYCL(new_stream())}) {
    Bytes data("data", KiB);
    Gate gate(api, stock.sycl_queue());
    data = {};
    collect();
    EXPECT_EQ(stats().bytes_pending, KiB + view_header<Sycl>);
    gate.open();
    EXPECT_TRUE(collect_until([] { return stats().bytes_pending == 0; }));
  }
}

TEST_F(SyclQueues, AMarkNeitherWaitsForAnotherThreadsFenceNorMissesItsQueues) {
  Bytes data("data", KiB);
  Gate gate(api, Kokkos::SYCL().sycl_queue());
  const std::jthread fencing([] { Kokkos::fence(); });
  for (std::mutex& mutex = Kokkos::Impl::SYCLInternal::mutex; mutex.try_lock();) {
    mutex.unlock();
    std::this_thread::yield();
  }
  data = {};
  collect();
  EXPECT_EQ(stats().bytes_pending, KiB + view_header<Sycl>);
  gate.open();
  EXPECT_TRUE(collect_until([] { return stats().bytes_pending == 0; }));
}

TEST_F(SyclQueues, SharedMemoryOfAnotherContextIsRefused) {
  const SharedSpace<Sycl> usual(Pool<Sycl>::create({.managed = true}));
  using Shared = Kokkos::View<char*, SharedSpace<Sycl>>;
  EXPECT_ERROR(Shared(Kokkos::view_alloc(wrap(in_new_context()).space(), usual, "shared"), 1),
               "one device for both");
}

TEST_F(SyclQueues, AnotherQueuesFaultDoesNotEndTheProgramWhenASpaceGoes) {
  const auto instance = Instance<Sycl>::create();
  Instance<Sycl>::create();
  api.callback(instance.native(), [] { throw sycl::exception(sycl::errc::runtime, "broken"); });
  release_unused();
  EXPECT_MENTIONS(sandbox.take_errors().at(0), "broken");
}

TEST_F(SyclQueues, TheEndOfAnInstanceLeavesKokkosItsDevice) {
  const int device = Kokkos::Impl::SYCLInternal::m_syclDev = 0;
  Instance<Sycl>::create();
  release_unused();
  EXPECT_EQ(Kokkos::device_id(), device);
}
#endif

}  // namespace
}  // namespace tether::test
