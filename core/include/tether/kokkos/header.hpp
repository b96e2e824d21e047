// SPDX-License-Identifier: Apache-2.0
#pragma once

// A bounds check on a GPU reads the View's label from a header in front of its data.

#include <concepts>
#include <cstddef>
#include <tether/kokkos/view_record.hpp>

namespace tether::detail::kokkos {

#ifndef KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK
inline constexpr std::size_t header_bytes = 0;
#else
inline constexpr std::size_t header_bytes = block_alignment;

/// Writes the label with a kernel. A deep_copy captured in a graph would read the host string at
/// each launch, long after the string was freed.
struct WriteLabel {
  static constexpr std::size_t length =
      sizeof(Kokkos::Impl::SharedAllocationHeader) - sizeof(void*);
  KOKKOS_FUNCTION void operator()(int i) const { to[i] = label[i]; }

  char* to;
  Kokkos::Array<char, length> label;
};

template <class Exec, class Given>
Allocation allocate_with_header(RuntimeBase& runtime, ViewRequest& request, const Given& given) {
  if (request.bytes < SIZE_MAX - header_bytes) request.bytes += header_bytes;
  Allocation memory = allocate(runtime, request);
  memory.offset = header_bytes;
  WriteLabel write{static_cast<char*>(memory.block->data()) + header_bytes - WriteLabel::length,
                   {}};
  request.label.copy(write.label.data(), WriteLabel::length - 1);
  Exec exec;
  if constexpr (std::same_as<Given, Exec>) exec = given;
  const auto launch = [&] {
    Kokkos::parallel_for("Tether::write_label",
                         Kokkos::RangePolicy<Exec>(exec, 0, WriteLabel::length), write);
  };
  if (std::same_as<Given, Exec> && !is_outside_graph(request.placement.stream)) {
    launch();
  } else {  // nothing else orders the kernel before the View's first use
    run_outside_graph([&] {
      launch();
      exec.fence("Tether::write_label");
    });
  }
  return memory;
}
#endif

}  // namespace tether::detail::kokkos
