// SPDX-License-Identifier: Apache-2.0
#include "registry/teardown.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include "instance/runtime.hpp"
#include "memory/pool_state.hpp"

namespace tether::detail {
namespace {

template <class T>
std::vector<T*> all(Runtime& runtime, Kind kind) {
  std::vector<T*> objects;
  runtime.devices.live.for_each<T>(kind, [&](T& object) { objects.push_back(&object); });
  return objects;
}

}  // namespace

void Teardown::wait() {
  const auto logged = m_runtime.devices.log_wait("Tether::finalize");
  Driver& driver = m_runtime.devices.driver;
  for (const int device : m_runtime.devices.marks.devices_in_use()) {
    // After a sticky error no work runs, so teardown may go on.
    retry("waiting for the device in finalize", [&] {
      const DeviceScope scope(driver, device);
      driver.synchronize_device();
    });
  }
  m_runtime.memory.collector.stop();
  driver.reap();
}

/// Unheld objects go first: they may be the last holders of others, and use them as they go.
void Teardown::retire_all(Kind kind) {
  while (true) {
    std::vector<Object*> objects = all<Object>(m_runtime, kind);
    if (objects.empty()) return;
    const auto held = [](const Object* object) { return object->holders() != 0; };
    std::vector<Object*> unheld = objects;
    std::erase_if(unheld, held);
    for (Object* object : unheld.empty() ? objects : unheld) {
      // A pool's blocks count as its holders, so memory() reports pools.
      if (held(object) && kind != Kind::pool) m_held.add(*object, m_runtime);
      if (m_runtime.devices.live.remove(*object)) object->retire();
    }
  }
}

void Teardown::kept_objects() {
  retire_all(Kind::graph);  // they hold kept objects and instances
  // A destructor may submit work, and keep more objects for it.
  while (true) {
    const std::vector<Object*> kept = all<Object>(m_runtime, Kind::kept);
    for (Object* object : kept) {
      if (m_runtime.devices.live.remove(*object)) object->retire();
    }
    // What is attached to dropped memory is only kept too, and may hold an instance.
    if (!drop_attachments(false) && kept.empty()) return;
    wait();
  }
}

void Teardown::instances() {
  kept_objects();  // those that another back end's destructors added
  retire_all(Kind::instance);
  for (Object* stream : all<Object>(m_runtime, Kind::stream_resources)) stream->retire();
  m_runtime.borrowed.forget_idle();
  m_runtime.spaces.trim();
}

bool Teardown::drop_attachments(bool of_held_blocks) {
  bool any = false;
  for (PoolState* pool : all<PoolState>(m_runtime, Kind::pool)) {
    while (true) {
      std::vector<std::unique_ptr<Payload>> objects;  // outlives the arena's lock
      pool->arena().for_each_block([&](Block& block, const Slab& /*slab*/) {
        if (!of_held_blocks && block.holders() != 0) return;
        std::ranges::move(block.take_attachments(), std::back_inserter(objects));
      });
      if (objects.empty()) break;
      any = true;
    }
  }
  return any;
}

void Teardown::resources() {
  drop_attachments(true);
  m_runtime.memory.deferred.run();
  retire_all(Kind::resource);
  drop_attachments(true);
}

void Teardown::memory() {
  for (const int device : m_runtime.devices.marks.devices_in_use()) {
    m_runtime.memory.default_pools.release(device);
  }
  for (PoolState* pool : all<PoolState>(m_runtime, Kind::pool)) {
    std::size_t leases = 0;
    pool->flush_thread_caches();
    pool->arena().for_each_block([&](Block& block, const Slab& /*slab*/) {
      ++leases;
      block.views.for_each([&](ViewInfo& view) {
        if (view.make_immortal()) m_runtime.surviving_views.push_back(&view);
      });
      if (block.holders() != 0) m_held.add(block, m_runtime);
    });
    if (pool->holders() > leases) m_held.add(*pool, m_runtime);
  }
  retire_all(Kind::pool);
  m_runtime.memory.deferred.run();
  retire_all(Kind::native_pool);
}

void Teardown::streams() {
  retire_all(Kind::event);
  m_runtime.devices.events.trim();
  retire_all(Kind::stream_resources);
  retire_all(Kind::stream);
  m_runtime.devices.driver.trim(true);
  for (const StreamResources* spare : m_runtime.spares.take_all()) delete spare;
  m_runtime.memory.collector.close();
}

}  // namespace tether::detail
