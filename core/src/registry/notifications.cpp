// SPDX-License-Identifier: Apache-2.0
// What the core does when it sees a call of the program's that was not made to Tether.

#include "instance/event_state.hpp"
#include "instance/instance_state.hpp"
#include "registry/program.hpp"
#include "registry/registry.hpp"

namespace tether::detail {

void kokkos::after_global_fence() noexcept {
  Registry& registry = Registry::current();
  if (Process::forked || registry.process().reserved.now() == 0) return;
  for (Runtime* runtime : registry.runtimes()) {
    // Kokkos does not fence a back end that it was built without.
    const DriverTraits& traits = runtime->devices.driver.traits();
    const bool has_work =
        registry.process().pending.now() != 0 || runtime->memory.has_much_to_collect();
    if (has_work && (traits.host_memory || traits.space_objects))
      runtime->memory.after_fence(nullptr, {.may_wait = true, .may_run_user_code = false});
  }
}

void after_space_fence(InstanceBase* instance) noexcept {
  // A foreign space's fence is no call of Tether's, so a capture on another thread needs no guard
  // against it. Collecting would invalidate that capture.
  if (instance == nullptr || !instance->usable() || Process::forked) return;
  auto& state = static_cast<InstanceState&>(*instance);
  MemoryContext& memory = state.runtime().memory;
  if (memory.has_much_to_collect())
    memory.after_fence(&state.stream(), {.may_run_user_code = false});
}

void before_stream_destroy(DriverFactory factory, void* stream) noexcept {
  Registry& registry = Registry::current();
  Runtime* const runtime = registry.started(factory);
  if (runtime == nullptr || Process::forked || registry.kokkos_finalized()) return;
  DeviceContext& devices = runtime->devices;
  Driver& driver = devices.driver;
  try {
    if (!driver.capturing(stream)) driver.synchronize_stream(stream);
    const int device = driver.describe_stream(stream).device;
    const DeviceScope scope(driver, device != default_device ? device : driver.current_device());
    driver.forget_stream(stream);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The handle is bad or the device has a fault, which is for the user's own call to report.
  }
  const LateErrors late;
  devices.live.for_each<EventState>(Kind::event, [&](EventState& event) { event.forget(stream); });
}

}  // namespace tether::detail
