#pragma once

#include <tether/backend.hpp>
#include <tether/kokkos/version.hpp>

namespace tether {

template <Backend B, bool Pinned>
class BasicMemorySpace;

}  // namespace tether
