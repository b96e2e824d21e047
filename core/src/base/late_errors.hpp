// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <exception>
#include <tether/error.hpp>
#include <utility>
#include <vector>

namespace tether::detail {

/// While one lives, errors from retry() on this thread are held back. It brackets code that
/// makes driver calls under a lock, where the error handler must not run.
class LateErrors {
 public:
  LateErrors() noexcept : m_outer(std::exchange(t_innermost, this)) {}
  LateErrors(const LateErrors&) = delete;
  LateErrors& operator=(const LateErrors&) = delete;
  ~LateErrors() {
    t_innermost = m_outer;
    for (const auto& [during, error] : m_errors) report(during, error);
  }

  static void report(const char* during, const std::exception_ptr& error) noexcept {
    if (t_innermost != nullptr) {
      t_innermost->m_errors.emplace_back(during, error);
    } else {
      run_or_report(during, [&] { std::rethrow_exception(error); });
    }
  }

 private:
  static inline thread_local LateErrors* t_innermost = nullptr;

  LateErrors* m_outer;
  std::vector<std::pair<const char*, std::exception_ptr>> m_errors;
};

/// Runs a repeatable step that may not throw. A failure is reported and the step tried once
/// more: the driver also returns errors of earlier work, and a second failure is a sticky one.
template <class F>
void retry(const char* during, const F& step) noexcept {
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      step();
      return;
    } catch (...) {
      if (attempt == 0) LateErrors::report(during, std::current_exception());
    }
  }
}

}  // namespace tether::detail
