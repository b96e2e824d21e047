// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <string>
#include <tether/backend.hpp>

#include "device/driver.hpp"
#include "machine.hpp"

namespace tether::sim {

/// Stands for a Kokkos GPU space: its scratch memory moves with it from stream to stream.
struct Space final : detail::SpaceObject {
  explicit Space(void* handle);
  ~Space() override;
  void bind(void* handle) noexcept override;

  int device = Machine::caller.device;
  void* stream = nullptr;
  bool owns_stream = false;
  Points last_use;
};

/// Makes driver calls fail, and counts what the driver made.
struct Ledger {
  long calls = 0;
  long failing_call = -1;
  bool sticky = false;  ///< All later calls fail too, and all work is lost.
  std::string failed;   ///< The name of the call that failed.
  long events = 0;
  long pools = 0;
  long spaces = 0;
  long slab_calls = 0;
  long stream_queries = 0;

  static Ledger current;
};

/// The back end on Machine::current.
struct Sim {
  using native_stream = Stream*;
  using native_event = Point*;
  using native_pool = Range*;
  using execution_space = std::shared_ptr<Space>;

  static constexpr const char* name = "Sim";

  static detail::StreamClass classify(native_stream stream) noexcept {
    return stream == nullptr ? detail::StreamClass::null : detail::StreamClass::ordinary;
  }
  static std::unique_ptr<detail::Driver> make_driver();
  static execution_space space_of(detail::InstanceBase& instance);
  static detail::InstanceBase* instance_of(const execution_space& space) noexcept;
  static detail::Ref<detail::InstanceBase> borrow_space(detail::RuntimeBase& runtime,
                                                        const execution_space& space,
                                                        const detail::Where& where);
};

}  // namespace tether::sim
