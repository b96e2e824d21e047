// SPDX-License-Identifier: Apache-2.0
#include "instance/resource_cache.hpp"

#include <algorithm>

#include "instance/eviction.hpp"
#include "instance/instance_state.hpp"

namespace tether::detail {
namespace {

thread_local Resource* t_being_made = nullptr;

}  // namespace

Resource* Resource::being_made() noexcept { return t_being_made; }

Resource::Resource(MemoryContext& memory, StreamState& stream, const Recipe& recipe,
                   const Where& where)
    : ResourceBase(memory.devices, Kind::resource, stream.device(), where),
      usage(stream),
      m_memory(memory),
      m_type(recipe.type),
      m_hash(recipe.hash),
      m_has_destructor(recipe.has_destructor),
      m_key(recipe.copy_key()) {}

void Resource::dispose() noexcept {
  // A library's handle frees device memory as it goes, which would stall whoever collects it.
  const bool may_wait =
      m_value && m_has_destructor && !m_memory.devices.driver.traits().host_memory;
  may_wait ? m_memory.deferred.add([this] { Object::dispose(); }) : Object::dispose();
}

void Resource::retire() noexcept {
  if (instance) static_cast<InstanceState&>(*instance).leave_borrowed_stream();
  // Libraries destroy their handles on the current device.
  destroy_on(m_memory.devices.driver, device(), "destroying a cached resource",
             [&] { m_value.reset(); });
  m_value.reset();
  m_key.reset();
  instance = {};
}

std::pair<Ref<Resource>, bool> ResourceCache::get(MemoryContext& memory, StreamState& stream,
                                                  const Recipe& recipe, bool may_make,
                                                  const Where& where) {
  while (true) {
    std::uint64_t version = 0;
    if (Ref<Resource> found = find(recipe, version)) {
      if (found->m_making.load() && found->m_maker == std::this_thread::get_id()) {
        fail("tether::Instance::cached", "make() asked for its own key. Use another key inside it");
      }
      found->m_making.wait(true);
      if (found->m_value) return {std::move(found), false};
      continue;  // the other thread's make() threw
    }
    if (!may_make) return {};
    Ref<Resource> resource = memory.devices.make<Resource>(memory, stream, recipe, where);
    if (!insert(resource, version)) continue;
    make(resource, recipe);
    return {std::move(resource), true};
  }
}

Ref<Resource> ResourceCache::find(const Recipe& recipe, std::uint64_t& version) {
  std::vector<Ref<Resource>> candidates;
  std::unique_lock lock(m_mutex);
  version = m_insertions;
  for (const Ref<Resource>& entry : m_entries) {
    if (entry->m_hash == recipe.hash && entry->m_type == recipe.type) candidates.push_back(entry);
  }
  lock.unlock();  // comparing keys is user code
  for (const Ref<Resource>& candidate : candidates) {
    if (!recipe.matches(*candidate->m_key)) continue;
    lock.lock();
    const auto entry = std::ranges::find(m_entries, candidate);
    if (entry != m_entries.end()) std::rotate(entry, entry + 1, m_entries.end());
    return candidate;
  }
  return {};
}

/// Fails if another thread has inserted since `version`, perhaps the same key.
bool ResourceCache::insert(const Ref<Resource>& resource, std::uint64_t version) {
  const std::lock_guard lock(m_mutex);
  if (m_insertions != version) return false;
  ++m_insertions;
  if (m_entries.size() >= resource->m_memory.settings.max_cached_resources) {
    m_entries.erase(m_entries.begin() +
                    static_cast<std::ptrdiff_t>(choose_victim(m_entries.size())));
  }
  m_entries.push_back(resource);
  return true;
}

void ResourceCache::make(const Ref<Resource>& resource, const Recipe& recipe) {
  Resource* const outer = std::exchange(t_being_made, resource.get());
  const auto finish = [&] {
    t_being_made = outer;
    if (resource->instance && resource->instance->holders() == 1) resource->instance = {};
    resource->m_making = false;
    resource->m_making.notify_all();
  };
  try {
    const DeviceScope scope(resource->m_memory.devices.driver, resource->device());
    resource->m_value = recipe.make();
  } catch (...) {
    const std::lock_guard lock(m_mutex);
    std::erase(m_entries, resource);
    finish();
    throw;
  }
  finish();
}

void ResourceCache::clear() noexcept {
  const std::lock_guard lock(m_mutex);
  m_entries.clear();
}

void ResourceCache::release_unused() noexcept {
  const std::lock_guard lock(m_mutex);
  std::erase_if(m_entries, [](const Ref<Resource>& entry) { return entry->holders() == 1; });
}

}  // namespace tether::detail
