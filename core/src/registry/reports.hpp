// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <iosfwd>
#include <map>
#include <string>
#include <tether/stats.hpp>

#include "base/process.hpp"
#include "base/settings.hpp"

namespace tether::detail {

class Object;
class Runtime;

/// What users hold, largest first.
class HeldList {
 public:
  explicit HeldList(bool enabled) noexcept : m_enabled(enabled) {}

  /// Skips the objects that users cannot hold.
  void add(Object& object, const Runtime& runtime);
  void add_all(Runtime& runtime);
  void print(std::ostream& out, const char* heading) const;
  bool empty() const noexcept { return m_lines.empty(); }
  /// For finalize.
  void report(HeldReport mode) const;

 private:
  bool m_enabled;
  std::multimap<std::size_t, std::string, std::greater<>> m_lines;
};

/// The counts, the peaks and the waits by cause.
void print_stats_report(std::ostream& out, const Stats& stats, Process& process);

}  // namespace tether::detail
