#include "runtime/teardown.hpp"

#include <algorithm>
#include <vector>

#include "runtime/runtime.hpp"

namespace tether::detail {
namespace {

template <class T>
std::vector<T*> all(Runtime& runtime, Kind kind) {
  std::vector<T*> objects;
  runtime.census.for_each<T>(kind, [&](T& object) { objects.push_back(&object); });
  return objects;
}

}  // namespace

void Teardown::wait() {
  const kokkos::FenceEvent event("Tether::finalize");
  Driver& driver = m_runtime.driver;
  for (const int device : m_runtime.marks.devices_in_use()) {
    // After a sticky error no work runs, so teardown may go on.
    retry("waiting for the device in finalize", [&] {
      const DeviceScope scope(driver, device);
      driver.synchronize_device();
    });
  }
  m_runtime.collector.stop();
  driver.reap(true);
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
      if (held(object) && kind != Kind::pool) m_held.add(*object);
      if (m_runtime.census.remove(*object)) object->retire();
    }
  }
}

void Teardown::kept_objects() {
  // A destructor may submit work, and keep more objects for it.
  while (true) {
    const std::vector<Object*> kept = all<Object>(m_runtime, Kind::kept);
    for (Object* object : kept) {
      if (m_runtime.census.remove(*object)) object->retire();
    }
    // What is attached to dropped memory is only kept too, and may hold an instance.
    if (!drop_attachments(false) && kept.empty()) return;
    wait();
  }
}

void Teardown::instances() {
  kept_objects();  // those that another back end's destructors added
  retire_all(Kind::instance);
  for (Lane* lane : all<Lane>(m_runtime, Kind::lane)) lane->clear();
  m_runtime.lanes.forget_idle();
  m_runtime.spaces.trim();
}

bool Teardown::drop_attachments(bool of_held_blocks) {
  bool any = false;
  for (PoolState* pool : all<PoolState>(m_runtime, Kind::pool)) {
    while (pool->drop_attachments(of_held_blocks)) any = true;
  }
  return any;
}

void Teardown::resources() {
  drop_attachments(true);
  retire_all(Kind::resource);
  drop_attachments(true);
}

void Teardown::memory() {
  m_runtime.release_default_pools();
  for (PoolState* pool : all<PoolState>(m_runtime, Kind::pool)) {
    std::size_t leases = 0;
    pool->flush_thread_caches();
    pool->arena().for_each_taken([&](Block& block) {
      ++leases;
      if (block.view() != nullptr && block.view()->pin()) m_runtime.keep_pinned(block);
      if (block.holders() != 0) m_held.add(block);
    });
    if (pool->holders() > leases) m_held.add(*pool);
  }
  retire_all(Kind::pool);
  m_runtime.destroy_deferred();
  retire_all(Kind::native_pool);
}

void Teardown::streams() {
  retire_all(Kind::event);
  m_runtime.events.trim();
  retire_all(Kind::lane);
  retire_all(Kind::stream);
  m_runtime.streams.trim();
  m_runtime.driver.trim(true);
  for (const Lane* shell : m_runtime.spare_lanes.take_all()) delete shell;
  m_runtime.collector.close();
}

}  // namespace tether::detail
