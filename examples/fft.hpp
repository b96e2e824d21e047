// SPDX-License-Identifier: Apache-2.0
#pragma once

// A library routine on cuFFT. It takes only a Kokkos::Cuda, and hides its plan and work area.

#include <cufft.h>

#include <atomic>
#include <stdexcept>
#include <string>
#include <tether/tether.hpp>

namespace fft {

using Signal = Kokkos::View<Kokkos::complex<double>*, Kokkos::CudaSpace>;

inline std::atomic<long> plans_made{0};

inline void check(cufftResult result, const char* call) {
  if (result == CUFFT_SUCCESS) return;
  throw std::runtime_error(std::string(call) + " failed with " + std::to_string(result));
}

/// The stream caches it, and destroys it only after the work that uses it.
class Plan {
 public:
  Plan(const tether::Instance<tether::Cuda>& instance, int length) {
    std::size_t bytes = 0;
    check(cufftSetAutoAllocation(m_handle.id, 0), "cufftSetAutoAllocation");
    check(cufftMakePlan1d(m_handle.id, length, CUFFT_Z2Z, 1, &bytes), "cufftMakePlan1d");
    m_area = instance.workspace(bytes);
    check(cufftSetWorkArea(m_handle.id, m_area.data()), "cufftSetWorkArea");
    check(cufftSetStream(m_handle.id, instance.native()), "cufftSetStream");
    ++plans_made;
  }

  cufftHandle id() const { return m_handle.id; }

 private:
  struct Handle {
    Handle() { check(cufftCreate(&id), "cufftCreate"); }
    ~Handle() { cufftDestroy(id); }
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;

    cufftHandle id = 0;
  };

  tether::Workspace<tether::Cuda> m_area;
  Handle m_handle;
};

/// Transforms `signal` in place, in the order of `exec`.
inline void forward(const Kokkos::Cuda& exec, const Signal& signal) {
  const auto instance = tether::Instance<tether::Cuda>::of(exec);
  const int length = signal.extent_int(0);
  const auto plan = instance.cached<Plan>(length, [&] { return Plan(instance, length); });
  auto* data = reinterpret_cast<cufftDoubleComplex*>(signal.data());
  check(cufftExecZ2Z(plan->id(), data, data, CUFFT_FORWARD), "cufftExecZ2Z");
}

}  // namespace fft
