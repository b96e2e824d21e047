// SPDX-License-Identifier: Apache-2.0
#pragma once

// Calls into a vendor's library without its headers, so that one build serves every version.
//
// All the functions that we replace take integers and pointers, which Linux's calling conventions
// pass alike. So one signature stands for all of them, and a function ignores the surplus words.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace tether::drop_in {

using Word = std::uintptr_t;
/// As many as a kernel launch has.
using Arguments = std::array<Word, 11>;
using Signature = int(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

/// CUDA's driver and HIP agree on these numbers.
enum Status : int { success = 0, out_of_memory = 2, not_found = 500 };

/// The dlsym that ours replaces: the C library's, or another tool's.
using Dlsym = void*(void*, const char*);
Dlsym* next_dlsym() noexcept;

/// A vendor's shared library. We never load it: the program does, if it uses that vendor.
struct Library {
  /// Null until the program has loaded the library.
  void* handle() noexcept;

  const char* file_name_start;
  std::atomic<void*> found{nullptr};
};

class Function {
 public:
  constexpr Function(Library& library, const char* name) noexcept
      : m_library(library), m_name(name) {}

  const char* name() const noexcept { return m_name; }
  /// The vendor's own definition, or null.
  void* address() noexcept;
  /// Calls the next definition, so that another tool which replaces the function still sees it.
  Status call(const Arguments& arguments) noexcept;
  template <class... Args>
  Status operator()(Args... args) noexcept {
    return call({(Word)args...});
  }
  /// Whether this thread is inside call(), and so has come back to us through another tool.
  bool is_running() const noexcept;

 private:
  Library& m_library;
  const char* m_name;
  std::atomic<void*> m_own{nullptr};
  std::atomic<void*> m_next{nullptr};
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
  Call with(std::size_t index, Word value) const noexcept {
    Call changed = *this;
    changed.arguments[index] = value;
    return changed;
  }

  Function& function;
  Arguments arguments;
};

struct Replacement {
  Function& original;
  Signature* ours;
};
std::span<const Replacement> cuda_replacements() noexcept;
std::span<const Replacement> hip_replacements() noexcept;

}  // namespace tether::drop_in

/// Exports `name`, which runs `handler` with `cache()` and the call. It needs a `library` in scope.
#define TETHER_REPLACE(name, handler)                                                           \
  static constinit Function name##_original{library, #name};                                    \
  extern "C" [[gnu::visibility("default")]] int name(                                           \
      Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k) { \
    const Call call{name##_original, {a, b, c, d, e, f, g, h, i, j, k}};                        \
    return name##_original.is_running() ? call() : handler(cache(), call);                      \
  }
#define TETHER_LIST(name, handler) {name##_original, &name},
