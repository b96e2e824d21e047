#pragma once

#include <cstdint>
#include <iosfwd>

namespace tether::detail {

enum class HeldReport : std::uint8_t { silent, print, fatal };

struct Settings {
  HeldReport held_report = HeldReport::silent;
  bool caching = true;
  bool thread_marks = false;

  /// Throws Error for a value that it does not know, and reports unknown TETHER_ variables.
  static Settings from_environment();
};

std::ostream& operator<<(std::ostream& out, const Settings& settings);

}  // namespace tether::detail
