// SPDX-License-Identifier: Apache-2.0
#pragma once

// Calls into a vendor's library without its headers, so that one build serves every version.
//
// All the functions that we replace take integers and pointers, which Linux's calling conventions
// pass alike. So one signature stands for all of them, and a function ignores the surplus words.

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

namespace tether::drop_in {

using Word = std::uintptr_t;
using Arguments = std::array<Word, 11>;  // as many as a kernel launch has
using Signature = int(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

/// CUDA's driver and HIP agree on these numbers.
enum Status : int { success = 0, out_of_memory = 2, not_found = 500 };

/// A function of CUDA's driver or HIP's runtime. Without a name, it is one that the vendor lacks.
struct Function {
  /// The vendor's own definition, or null. Only the program loads the vendor's library.
  void* address() noexcept;
  /// Looks up the next definition, so that another tool which replaces the function still sees it.
  void resolve() noexcept;
  /// Returns `not_found` if there is no definition.
  Status call(const Arguments& arguments) noexcept;
  Status operator()(auto... arguments) noexcept { return call({(Word)arguments...}); }
  /// Whether this thread is inside call(), and so has come back to us through another tool.
  bool is_running() const noexcept;

  const char* name = nullptr;
  std::atomic<void*> own{nullptr}, next{nullptr};
};

/// A call of the program's, which a handler may change and pass on.
struct Call {
  Status operator()() const noexcept { return function.call(arguments); }
  template <class T>
  T* pointer(std::size_t index) const noexcept {
    return reinterpret_cast<T*>(arguments[index]);  // NOLINT(performance-no-int-to-ptr)
  }
  /// The upper half of a 32-bit argument's word is undefined.
  unsigned number(std::size_t index) const noexcept { return arguments[index]; }

  Function& function;
  Arguments arguments;
};

struct Replacement {
  Function& original;
  Signature* ours;
};
extern const std::span<const Replacement> cuda_replacements, hip_replacements;

/// The dlsym that ours replaces: the C library's, or another tool's.
using Dlsym = void*(void*, const char*);
Dlsym* next_dlsym() noexcept;

}  // namespace tether::drop_in

/// Exports `name`, which runs `handler` with `cache()`, the call and any further arguments.
#define TETHER_REPLACE(name, handler, ...)                                                      \
  static constinit Function name##_original{#name};                                             \
  extern "C" [[gnu::visibility("default")]] int name(                                           \
      Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k) { \
    const Call call{name##_original, {a, b, c, d, e, f, g, h, i, j, k}};                        \
    if (name##_original.is_running()) return call();                                            \
    return std::invoke(handler, cache(), call __VA_OPT__(, ) __VA_ARGS__);                      \
  }
#define TETHER_LIST(name, ...) {name##_original, &name},
