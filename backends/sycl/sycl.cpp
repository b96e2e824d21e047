// SPDX-License-Identifier: Apache-2.0
#include <tether/sycl.hpp>

#include "sycl_driver.hpp"

#ifdef KOKKOS_ENABLE_SYCL
#include "kokkos/sycl_space.hpp"
#endif

#if defined(__INTEL_LLVM_COMPILER) && __INTEL_LLVM_COMPILER < 20250300
#error "Tether's SYCL back end needs DPC++ 2025.3 or later. Update, or set Tether_ENABLE_SYCL=OFF."
#endif

namespace tether {

using detail::sycl_backend::Devices;
using detail::sycl_backend::devices;

// It is never destructed, since the runtime may go first.
Devices& detail::sycl_backend::devices() try {
#ifdef KOKKOS_ENABLE_SYCL
  static auto* const numbers = new Devices(detail::kokkos::SyclSpace::devices());
#else
  static auto* const numbers = new Devices(sycl::platform().get_devices());
#endif
  return *numbers;
} catch (const sycl::exception& error) {
  detail::fail("tether::Sycl", "no device is usable: " + std::string(error.what()) +
                                   ". Check what sycl-ls lists, or use tether::Host");
}

namespace {

#ifdef KOKKOS_ENABLE_SYCL
using Bridge = detail::kokkos::SyclSpace;

class Driver final : public detail::sycl_backend::SyclDriver {
 public:
  explicit Driver(Devices& devices) : SyclDriver(devices) { m_traits.space_objects = true; }

  int kokkos_device() override { return m_kokkos_device; }
  std::unique_ptr<detail::SpaceObject> make_space(void* /*stream*/) override {
    return std::make_unique<Bridge>(m_devices.idle_queue(current_device()));
  }

 private:
  bool add_kokkos_queues(std::unordered_set<sycl::queue>& queues) override {
    return Bridge::try_add_queues(queues);
  }

  int m_kokkos_device = m_devices.number_of(Kokkos::SYCL().sycl_queue());
};
#else
using Driver = detail::sycl_backend::SyclDriver;
#endif

}  // namespace

std::unique_ptr<detail::Driver> Sycl::make_driver() { return std::make_unique<Driver>(devices()); }

detail::StreamClass Sycl::classify(const sycl::queue& queue) {
  if (queue.is_in_order()) return detail::StreamClass::ordinary;
  detail::fail("tether::Sycl",
               "the queue is out-of-order, so its order cannot protect memory. Make it with "
               "sycl::property::queue::in_order");
}

#ifdef KOKKOS_ENABLE_SYCL
Kokkos::SYCL Sycl::space_of(detail::InstanceBase& instance) { return Bridge::lend(instance); }

detail::InstanceBase* Sycl::instance_of(const Kokkos::SYCL& space) noexcept {
  return Bridge::lender(space);
}

detail::Ref<detail::InstanceBase> Sycl::borrow_space(detail::RuntimeBase& runtime,
                                                     const Kokkos::SYCL& space,
                                                     const detail::Where& where) {
  classify(space.sycl_queue());
  return runtime.borrow_space(
      space.impl_internal_space_instance(), placement_of(space),
      [&](detail::Driver& /*driver*/) { return std::make_unique<Bridge>(space); }, where);
}

detail::Placement Sycl::placement_of(const Kokkos::SYCL& space) {
  sycl::queue& queue = space.sycl_queue();
  return {devices().number_of(queue), &queue, queue.is_in_order()};
}
#endif

}  // namespace tether
