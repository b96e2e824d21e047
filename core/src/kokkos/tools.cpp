// SPDX-License-Identifier: Apache-2.0
#include <Kokkos_Core.hpp>
#include <array>
#include <tether/detail/tools.hpp>
#include <tether/error.hpp>

namespace tether::detail::tools {

namespace {

/// The top byte is the type of device. Tools take a zero below it for all streams.
std::uint32_t device_id(std::uint64_t instance) noexcept {
  constexpr auto unknown =
      static_cast<std::uint32_t>(Kokkos::Tools::Experimental::DeviceType::Unknown);
  return (unknown << 24U) + instance_id(instance);
}

const std::string& launch_label() {
  static const auto* const label = new std::string("Tether::Graph::launch");
  return *label;
}

}  // namespace

LaunchRegion::LaunchRegion() { Kokkos::Tools::pushRegion(launch_label()); }

LaunchRegion::~LaunchRegion() {
  run_or_report("ending a region for Kokkos Tools", [] { Kokkos::Tools::popRegion(); });
}

LaunchEvent::LaunchEvent(std::uint64_t instance) {
  Kokkos::Tools::beginParallelFor(launch_label(), device_id(instance), &m_handle);
}

LaunchEvent::~LaunchEvent() {
  run_or_report("ending a kernel for Kokkos Tools",
                [&] { Kokkos::Tools::endParallelFor(m_handle); });
}

FenceEvent::FenceEvent(const char* label, std::uint64_t instance)
    : m_reported(Kokkos::Tools::profileLibraryLoaded()) {
  if (m_reported) Kokkos::Tools::beginFence(label, device_id(instance), &m_handle);
}

FenceEvent::~FenceEvent() {
  if (m_reported) Kokkos::Tools::endFence(m_handle);
}

/// Kokkos's own names: some tools abort on any other.
std::string space_name(const char* backend, MemoryKind kind) {
  if (backend == std::string_view("Sycl")) {
    constexpr std::array names{"SYCLDeviceUSM", "SYCLHostUSM", "SYCLSharedUSM"};
    return names[static_cast<std::size_t>(kind)];
  }
  std::string name = backend == std::string_view("Hip") ? "HIP" : backend;
  if (name == "Host" || kind == MemoryKind::device) return name;
  if (kind == MemoryKind::pinned) return name + "HostPinned";
  return name + (name == "Cuda" ? "UVM" : "Managed");
}

bool report_allocation(const char* space, const char* label, const void* data, std::size_t bytes) {
  if (!Kokkos::Tools::profileLibraryLoaded()) return false;
  Kokkos::Tools::allocateData(Kokkos::Tools::make_space_handle(space), label, data, bytes);
  return true;
}

void report_deallocation(const char* space, const char* label, const void* data,
                         std::size_t bytes) {
  Kokkos::Tools::deallocateData(Kokkos::Tools::make_space_handle(space), label, data, bytes);
}

}  // namespace tether::detail::tools
