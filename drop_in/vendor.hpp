// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "function.hpp"

namespace tether::drop_in {

/// Pointer attributes, which have the same numbers in CUDA and HIP.
enum class Attribute : unsigned {
  context = 1,
  peer_tokens = 5,
  buffer_id = 7,
  range_start = 11,
  range_size = 12,
};

/// What the cache needs from CUDA's driver or HIP's runtime, whose calls have the same arguments.
/// A *context* is a CUDA context or a HIP device. A free waits for the context of its block.
struct Vendor {
  /// Leaves no error behind for the program's hipGetLastError().
  Status call_quietly(Function& function, auto... arguments) {
    const bool had_error = peek_at_error.name != nullptr && peek_at_error() != success;
    const Status status = function(arguments...);
    if (status != success && !had_error) clear_error();
    return status;
  }

  /// Zero if `address` is in no allocation.
  Word attribute(Attribute which, Word address) {
    Word value = 0;
    return call_quietly(get_attribute, &value, which, address) == success ? value : 0;
  }

  Status in_context(Word context, auto&& action) {
    Word before = 0;
    get_context(&before);
    if (before != context && set_context(context) != success) return not_found;
    const Status result = action();
    if (before != context) set_context(before);
    return result;
  }

  void note_context(Word context) {
    if (!contexts_share_memory) return;
    Word first = 0;
    const bool is_first = first_context.compare_exchange_strong(first, context);
    if (!is_first && first != context) has_several_contexts = true;
  }

  /// For the functions that the cache calls under its lock. A later look-up would wait for the
  /// loader, which may be running a constructor that allocates.
  void resolve() {
    for (Function* each :
         {&memory_info, &get_attribute, &get_context, &set_context, &exchange_capture_mode,
          &peek_at_error, &clear_error, &create_event, &destroy_event, &query_event, &record_mark})
      each->resolve();
  }

  const char* name;
  bool contexts_share_memory;        ///< Whether a free may wait for other contexts too.
  std::size_t size_attribute_width;  ///< The bytes that it writes for Attribute::range_size.
  Function free;
  Function free_pinned;
  Function memory_info;
  Function get_attribute;
  Function get_context;
  Function set_context;
  Function get_device;
  Function synchronize;
  Function is_capturing;
  Function exchange_capture_mode;

  /// Only HIP remembers an error for the program, which must not see the errors that we cause.
  Function peek_at_error{};
  Function clear_error{};

  /// Only CUDA, from 12.5, has *marks*: events that stand for all work so far in a context.
  Function create_event{};
  Function destroy_event{};
  Function query_event{};
  Function record_mark{};

  std::atomic<Word> first_context{0};
  std::atomic<bool> has_several_contexts{false};
};

}  // namespace tether::drop_in
