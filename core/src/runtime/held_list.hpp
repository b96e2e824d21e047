#pragma once

#include <string>
#include <tether/detail/object.hpp>
#include <vector>

#include "base/settings.hpp"

namespace tether::detail {

/// What users still held when finalize tore it down.
class HeldList {
 public:
  /// Skips the objects that users cannot hold.
  void add(const Object& object);
  bool empty() const noexcept { return m_lines.empty(); }
  void report(HeldReport mode) const;

 private:
  std::vector<std::string> m_lines;
};

}  // namespace tether::detail
