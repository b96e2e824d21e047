// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <typeindex>
#include <utility>
#include <vector>

#include "memory/context.hpp"

namespace tether::detail {

/// A user's per-stream object, destroyed after its stream's work.
class Resource final : public ResourceBase {
 public:
  Resource(MemoryContext& memory, StreamState& stream, const Recipe& recipe, const Where& where);

  Payload* value() const noexcept override { return m_value.get(); }

  Dependency dependency() noexcept override { return usage.dependency(); }
  void retire() noexcept override;
  void dispose() noexcept override;

  /// The innermost resource whose make() this thread is running, or null.
  static Resource* being_made() noexcept;

  StreamUsage usage;
  /// What the spaces that make() took hold. The user's instance would form a cycle with the cache.
  Ref<InstanceBase> instance;

 private:
  friend class ResourceCache;

  MemoryContext& m_memory;
  std::type_index m_type;
  std::size_t m_hash;
  bool m_has_destructor;
  std::unique_ptr<Payload> m_key;
  std::unique_ptr<Payload> m_value;
  std::atomic<bool> m_making{true};
  std::thread::id m_maker = std::this_thread::get_id();
};

/// The resources of one stream.
class ResourceCache {
 public:
  /// The resource, and whether this call made it. A miss gives none if `may_make` is false.
  std::pair<Ref<Resource>, bool> get(MemoryContext& memory, StreamState& stream,
                                     const Recipe& recipe, bool may_make, const Where& where);
  void clear() noexcept;
  /// Forgets the resources that no handle holds.
  void release_unused() noexcept;

 private:
  Ref<Resource> find(const Recipe& recipe, std::uint64_t& version);
  bool insert(const Ref<Resource>& resource, std::uint64_t version);
  void make(const Ref<Resource>& resource, const Recipe& recipe);

  std::mutex m_mutex;
  std::vector<Ref<Resource>> m_entries;  // most recently used last
  std::uint64_t m_insertions = 0;
};

}  // namespace tether::detail
