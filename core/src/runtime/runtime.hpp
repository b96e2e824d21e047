#pragma once

#include <memory>
#include <vector>

#include "instance/context.hpp"

namespace tether::detail {

/// One back end: its layers, and the calls that the public templates make on it.
class Runtime final : public RuntimeBase {
 public:
  Runtime(Process& process, CaptureGate& gate, std::unique_ptr<Driver> driver,
          const Settings& settings);

  void release_unused();

  Ref<StreamBase> create_stream(const StreamOptions& options, const Where& where) override;
  Ref<StreamBase> adopt_stream(void* native, const Where& where) override;
  Ref<InstanceBase> create_instance(const StreamOptions& options, PoolBase* pool,
                                    const Where& where) override;
  Ref<InstanceBase> borrow_stream(const Placement& stream, PoolBase* pool,
                                  const Where& where) override;
  Ref<InstanceBase> borrow_space(const void* identity, const Placement& placement,
                                 const SpaceCopier& copy, const Where& where) override;

  Ref<NativePoolBase> create_native_pool(int device, const Where& where) override;
  void* default_native_pool(int& device) override;
  Ref<PoolBase> create_pool(const PoolOptions& options, Source source, const Where& where) override;
  Ref<PoolBase> default_pool(int device) override;
  Ref<BlockBase> allocate_view(const ViewRequest& view) override;

 private:
  std::unique_ptr<Driver> m_driver;

 public:
  Domain domain;
  DeviceContext devices;
  MemoryContext memory;
  InstanceContext instances;
  /// What finalize has made immortal, so that leak checkers can reach it.
  std::vector<ViewInfo*> surviving_views;
};

}  // namespace tether::detail
