// SPDX-License-Identifier: Apache-2.0
#include <Kokkos_Core.hpp>
#include <array>
#include <tether/detail/tools.hpp>

namespace tether::detail::tools {

FenceEvent::FenceEvent(const char* label, std::uint64_t instance)
    : m_reported(Kokkos::Tools::profileLibraryLoaded()) {
  if (!m_reported) return;
  // The top byte is the type of device. Tools take a zero below it for a fence of all streams.
  constexpr auto unknown =
      static_cast<std::uint32_t>(Kokkos::Tools::Experimental::DeviceType::Unknown);
  Kokkos::Tools::beginFence(label, (unknown << 24U) + instance_id(instance), &m_handle);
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
