#include "../backends/cuda/cuda_driver.hpp"

namespace tether::detail {
std::unique_ptr<Driver> make_cuda_driver() { return std::make_unique<cuda_backend::CudaDriver>(); }
}  // namespace tether::detail
