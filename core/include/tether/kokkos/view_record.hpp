#pragma once

#include <string>
#include <tether/detail/pool_state.hpp>
#include <tether/kokkos/version.hpp>

namespace tether::detail::kokkos {

using RecordBase = Kokkos::Impl::SharedAllocationRecord<void, void>;

/// Kokkos's count of a View's holders, on a Tether block. The block owns the record, and the
/// record holds the block until that count is zero.
class ViewRecord : public RecordBase, public ViewPayload {
 public:
  std::string get_label() const override { return m_label; }
  std::string label() const override { return m_label; }
  bool pin() noexcept override;
  PoolState& pool() const noexcept { return m_block->pool(); }

  // Memory that is named by a pointer, as kokkos_malloc's is.
  static void* allocate_raw(Ref<Block> block, const std::string& label);
  static ViewRecord& find_raw(void* data, bool remove);
  static void free_raw(void* data);

 protected:
  ViewRecord(Ref<Block> block, const std::string& label, function_type on_last_drop);
  static void drop(RecordBase* base);

 private:
  using Header = Kokkos::Impl::SharedAllocationHeader;

#if KOKKOS_VERSION < 40000
  std::string m_label;
#endif
  Block* m_block;
  bool m_reported;
};

}  // namespace tether::detail::kokkos
