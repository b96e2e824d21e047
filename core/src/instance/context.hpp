#pragma once

#include <atomic>
#include <cstddef>

#include "instance/borrowed_streams.hpp"
#include "instance/space_cache.hpp"
#include "instance/spare_streams.hpp"
#include "memory/context.hpp"

namespace tether::detail {

class InstanceState;

/// Makes the streams and instances of one back end, and has the caches that they share.
class InstanceContext {
 public:
  explicit InstanceContext(MemoryContext& memory_context) : memory(memory_context) {}

  Ref<StreamResources> create_stream(StreamOptions options, const Where& where);
  Ref<StreamResources> adopt_stream(void* native, const Where& where);

  // In these, a null pool means the device's default one.
  Ref<InstanceState> create(const StreamOptions& options, PoolState* pool, const Where& where);
  Ref<InstanceState> make_on(StreamResources& stream, PoolState* pool, const Where& where);
  Ref<InstanceState> borrow(Placement stream, PoolState* pool, bool with_space, const Where& where);
  Ref<InstanceState> borrow_space(const void* identity, const Placement& placement,
                                  const RuntimeBase::SpaceCopier& copy, const Where& where);

  /// Another instance on the same stream, which does not hold that stream's cached resources.
  Ref<InstanceState> make_for_resource(InstanceState& beside);

  /// Queues the streams, resources and Kokkos objects that no handle holds.
  void release_unused();

  MemoryContext& memory;
  DeviceContext& devices = memory.devices;
  BorrowedStreams borrowed;
  SpareStreams spares;
  SpaceCache spaces{memory};

 private:
  void collect_before_making(const char* call);
  Ref<StreamResources> make_stream(void* native, const StreamOptions& options, Origin origin,
                                   const Where& where, std::shared_ptr<SpaceObject> foreign = {});
  Ref<StreamResources> borrow_stream(const Placement& stream, bool capturing,
                                     std::shared_ptr<SpaceObject> foreign);
  Ref<InstanceState> make(Ref<StreamResources> stream, BorrowedEntry* entry, PoolState* pool,
                          const Where& where);

  std::atomic<std::size_t> m_created{0};
};

}  // namespace tether::detail
