// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <tether/backend.hpp>
#include <tether/kokkos/version.hpp>

namespace tether {

template <Backend B, detail::MemoryKind Kind, bool Ordered>
class PooledSpace;

namespace detail::kokkos {

using RecordBase = Kokkos::Impl::SharedAllocationRecord<void, void>;

struct Allocation {
  Ref<BlockBase> block;
  /// The block's pool, if the memory space named one.
  PoolBase* named_pool = nullptr;
  /// Where the data begins.
  std::size_t offset = 0;
  /// Kokkos Tools already know of the block.
  bool is_workspace = false;
};

Allocation allocate(RuntimeBase& runtime, ViewRequest& request);
void require_kind(const PoolBase& pool, MemoryKind kind);
/// The text is never freed.
const char* space_name(const char* backend, MemoryKind kind, bool ordered);

/// Kokkos's count of a View's holders. It holds the block, and is deleted when that count is zero.
class ViewRecord : public RecordBase {
 public:
  std::string get_label() const override { return m_label; }
  PoolBase* named_pool() const noexcept { return m_memory.named_pool; }

  /// Makes a View that was built from a pointer into `block`, and has `tracker`, hold that block.
  static void hold_workspace(const Kokkos::Impl::SharedAllocationTracker& tracker,
                             BlockBase& block);

  // Memory that is named by a pointer, as kokkos_malloc's is.
  static void* allocate_raw(Allocation memory, const std::string& label);
  static ViewRecord& find_raw(void* data);
  static void free_raw(void* data);

 protected:
  ViewRecord(Allocation memory, const std::string& label, function_type on_last_drop = &drop);
  static void drop(RecordBase* base);

 private:
  /// No base class, since other threads may call it while a derived record is still being built.
  struct Info final : ViewInfo {
    explicit Info(ViewRecord& of) noexcept : record(of) {}
    std::string label() const override { return record.m_label; }
    bool make_immortal() noexcept override;

    ViewRecord& record;
  } m_info{*this};

#if KOKKOS_VERSION < 40000
  std::string m_label;
#endif
  Allocation m_memory;
  bool m_reported;
};

/// Kokkos reallocates in a default-constructed memory space. While this lives, the thread's next
/// allocation takes the pool that `record` had. Null, or a record of Kokkos's own, has none.
class KeepPool {
 public:
  explicit KeepPool(const RecordBase* record) noexcept;
  ~KeepPool();
  KeepPool(const KeepPool&) = delete;
  KeepPool& operator=(const KeepPool&) = delete;

 private:
  Ref<PoolBase> m_pool;
};

}  // namespace detail::kokkos
}  // namespace tether
