#include <atomic>
#include <mutex>
#include <tether/error.hpp>
#include <tether/kokkos/tools.hpp>
#include <tether/kokkos/view_record.hpp>
#include <unordered_map>

namespace tether::detail::kokkos {
namespace {

/// Without a header, this is the way from a raw pointer back to its record.
struct RawAllocations {
  std::mutex mutex;
  std::unordered_map<void*, ViewRecord*> records;
};

RawAllocations& raw_allocations() {
  static auto* const instance = new RawAllocations;  // never destructed: frees come during exit
  return *instance;
}

#ifdef KOKKOS_ENABLE_DEBUG
RecordBase* root_record() {
  static auto* const root = new RecordBase;
  return root;
}
#endif

}  // namespace

ViewRecord::ViewRecord(Ref<Block> block, const std::string& label, function_type on_last_drop)
    : RecordBase(
#ifdef KOKKOS_ENABLE_DEBUG
          root_record(),
#endif
          // Kokkos finds the data behind a header. Tether never writes one, and so copies
          // nothing to the GPU.
          static_cast<Header*>(block->data()) - 1, block->bytes_asked() + sizeof(Header),
          on_last_drop
#if KOKKOS_VERSION >= 40000
          ,
          label),
#else
          ),
      m_label(label),
#endif
      m_block(block.leak()),
      m_reported(report_allocation(m_block->pool().space_name(), label.c_str(), data(), size())) {
  m_block->set_view(std::unique_ptr<ViewPayload>(this));
}

void ViewRecord::drop(RecordBase* base) {
  const auto& record = static_cast<ViewRecord&>(*base);
  if (record.m_reported) {
    report_deallocation(record.pool().space_name(), record.m_label.c_str(), record.data(),
                        record.size());
  }
  record.m_block->release();
}

bool ViewRecord::pin() noexcept {
  const std::atomic_ref<int> count(m_count);
  int seen = count.load();
  while (seen > 0 && !count.compare_exchange_weak(seen, seen + 1)) {
  }
  return seen > 0;
}

void* ViewRecord::allocate_raw(Ref<Block> block, const std::string& label) {
  auto* record = new ViewRecord(std::move(block), label, &drop);
  increment(record);
  const std::lock_guard lock(raw_allocations().mutex);
  raw_allocations().records.insert_or_assign(record->data(), record);
  return record->data();
}

ViewRecord& ViewRecord::find_raw(void* data, bool remove) {
  const std::lock_guard lock(raw_allocations().mutex);
  auto& records = raw_allocations().records;
  const auto found = records.find(data);
  if (found == records.end()) {
    fail("tether::MemorySpace",
         "the pointer is not a live allocation of a Tether memory space. Free it once, with the "
         "space that gave it");
  }
  ViewRecord& record = *found->second;
  if (remove) records.erase(found);
  return record;
}

void ViewRecord::free_raw(void* data) {
  if (data != nullptr) decrement(&find_raw(data, true));
}

}  // namespace tether::detail::kokkos
