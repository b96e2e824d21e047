#include "../backends/hip/hip_driver.hpp"

namespace tether::detail {
std::unique_ptr<Driver> make_hip_driver() { return std::make_unique<hip_backend::HipDriver>(); }
}  // namespace tether::detail
