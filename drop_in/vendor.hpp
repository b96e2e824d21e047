// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "function.hpp"

namespace tether::drop_in {

enum class Kind : std::uint8_t { device, pinned, managed };

/// A CUDA context, or a HIP device. A free waits for the one in which the block was allocated.
struct Context {
  Word handle = 0;
  int device = 0;

  bool operator==(const Context&) const = default;
};

/// Pointer attributes, which have the same numbers in CUDA and HIP.
enum class Attribute : unsigned { context = 1, buffer_id = 7, range_start = 11, range_size = 12 };

/// What the cache needs from CUDA's driver or HIP's runtime.
class Vendor {
 public:
  /// False if the thread has no usable context.
  virtual bool current(Context& context) = 0;
  /// Makes `context` current, and returns the word that leave() needs to undo that.
  virtual Word enter(const Context& context) = 0;
  virtual void leave(Word previous) = 0;
  /// Zero if `address` is in no allocation.
  virtual Word attribute(Attribute which, Word address) = 0;
  /// The bytes that the vendor writes for Attribute::range_size.
  virtual std::size_t size_attribute_width() const { return sizeof(std::size_t); }
  /// Whether synchronizing `context` waits for everything that the vendor's own free would.
  virtual bool synchronize_covers(const Context& /*context*/, Word /*address*/, Kind /*kind*/) {
    return true;
  }
  /// Makes the program's next check of the last error miss a failure that we are about to retry.
  virtual void clear_last_error() {}

  /// A mark is an event that stands for all work so far in the current context. Zero if the vendor
  /// has no such event.
  virtual Word record_mark() { return 0; }
  virtual bool mark_done(Word /*mark*/) { return false; }
  virtual Status wait_for_mark(Word /*mark*/) { return not_found; }
  virtual void destroy_mark(Word /*mark*/) {}

  /// The functions that have the same arguments and meaning in both vendors' libraries.
  struct Functions {
    Function &free, &free_pinned, &memory_info, synchronize, is_capturing, exchange_capture_mode;
  };

  const char* const name;
  Functions& functions;

 protected:
  constexpr Vendor(const char* vendor_name, Functions& common) noexcept
      : name(vendor_name), functions(common) {}
  ~Vendor() = default;
};

/// Makes a context current for a scope.
class ContextScope {
 public:
  ContextScope(Vendor& vendor, const Context& context)
      : m_vendor(vendor), m_previous(vendor.enter(context)) {}
  ~ContextScope() { m_vendor.leave(m_previous); }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  Vendor& m_vendor;
  Word m_previous;
};

}  // namespace tether::drop_in
