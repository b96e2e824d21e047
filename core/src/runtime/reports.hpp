#pragma once

#include <iosfwd>
#include <string>
#include <tether/stats.hpp>
#include <vector>

#include "base/process.hpp"
#include "base/settings.hpp"

namespace tether::detail {

class Object;
class Runtime;

/// What users still held when finalize tore it down.
class HeldList {
 public:
  /// Skips the objects that users cannot hold.
  void add(Object& object, const Runtime& runtime);
  bool empty() const noexcept { return m_lines.empty(); }
  void report(HeldReport mode) const;

 private:
  std::vector<std::string> m_lines;
};

/// The counts, the peaks and the waits by cause.
void print_stats_report(std::ostream& out, const Stats& stats, Process& process);

}  // namespace tether::detail
