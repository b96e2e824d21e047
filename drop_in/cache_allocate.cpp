// SPDX-License-Identifier: Apache-2.0
// Serves an allocation from the cache, or else from the vendor.

#include <chrono>
#include <utility>

#include "cache.hpp"

namespace tether::drop_in {
namespace {

/// Sizes an eighth of a doubling apart, so that requests which differ a little share blocks.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 8, 512);
  return (bytes + step - 1) / step * step;
}

}  // namespace

Status Cache::allocate(const Call& call, const Request& request) {
  if (request.bytes == 0 || request.result == nullptr) return call();
  ++statistics.allocations;
  if (const Access access = try_access()) {
    Block wanted{.recipe = {.function = &call.function, .flags = request.flags},
                 .kind = request.kind,
                 .asked = request.bytes,
                 .list = current_list(/*on_host=*/request.kind != device)};
    if (wanted.list != nullptr && wanted.asked <= wanted.list->ceiling) {
      while (reuse(*wanted.list, wanted)) {
        if (!exists(wanted)) continue;
        *request.result = wanted.address;
        return success;
      }
      const Status status = allocate_new(call.function, request, wanted);
      if (status != out_of_memory) return status;
      vendor.clear_error();
    }
  }
  const Status status = with_room(call);
  note_memory_changed();
  return status;
}

/// Makes `wanted` a copy of a cached block, or else sets the size to allocate.
bool Cache::reuse(FreeList& list, Block& wanted) {
  const Lock lock(m_mutex);
  // A managed block gets no padding, because attaching it to a stream takes its exact length.
  const std::size_t allowed_padding = wanted.kind == managed ? 0 : list.limit / share_for_padding;
  const std::size_t spare_padding = allowed_padding - std::min(allowed_padding, list.padding);
  const std::size_t rounded = size_class(wanted.asked);
  const std::size_t largest = std::min(rounded / 2 * 3, wanted.asked + spare_padding);
  wanted.size = rounded <= largest ? rounded : wanted.asked;
  Block* block = list.find(wanted, largest);
  if (block == nullptr) {
    check_progress(list);
    block = list.find(wanted, largest);
  }
  if (block == nullptr) return false;
  list.remove(*block);
  block->freed_at = 0;
  block->asked = wanted.asked;
  list.padding += block->padding();
  ++statistics.of_size(block->size).hits;
  wanted = *block;
  return true;
}

Status Cache::allocate_new(Function& allocate, const Request& request, Block block) {
  const auto start = std::chrono::steady_clock::now();
  const Status status = allocate(request.result, block.size, request.flags);
  if (status != success) return status;
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  note_memory_changed();
  block.address = *request.result;
  block.buffer_id = vendor.attribute(Attribute::buffer_id, block.address);

  const Lock lock(m_mutex);
  // If the vendor has reused an address, the earlier block was freed without us.
  if (m_blocks.contains(block.address)) forget(m_blocks[block.address]);
  m_blocks[block.address] = block;
  block.list->padding += block.padding();
  // A context's first allocation also sets up the vendor's allocator, so its time is not typical.
  if (std::exchange(block.list->is_new, false)) return success;
  Statistics::Row& row = statistics.of_size(block.size);
  ++row.misses;
  row.seconds_in_misses += took.count();
  return success;
}

}  // namespace tether::drop_in
