// SPDX-License-Identifier: Apache-2.0
#pragma once

// Reads the values of TETHER_ variables. The drop-in shares this header, so nothing here throws.

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tether::detail {

/// A number of bytes, or a percentage of a device's memory.
struct Amount {
  double value = 0;
  bool percent = false;

  std::size_t bytes(std::size_t capacity) const noexcept {
    const double count = percent ? value / 100 * static_cast<double>(capacity) : value;
    return static_cast<std::size_t>(std::min(count, 0x1p63));
  }
};

/// By default, a pool or the drop-in caches at most this share of a device's memory.
inline constexpr Amount default_max_cached{100.0 / 32, true};

enum class DropInMode : std::uint8_t { off, fence, nowait };

/// The words that a setting accepts, in the order of its values.
using Words = std::span<const std::string_view>;
inline constexpr std::array<std::string_view, 2> switch_words{"off", "on"};
inline constexpr std::array<std::string_view, 3> drop_in_words{"off", "fence", "nowait"};

inline bool among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) != 0;
}

/// Removes the case, blanks, quotes and carriage returns that job scripts and env files bring.
inline std::string tidy(std::string_view value) {
  constexpr std::string_view padding = " \t\r\n\"'";
  value.remove_prefix(std::min(value.find_first_not_of(padding), value.size()));
  std::string word(value.substr(0, value.find_last_not_of(padding) + 1));
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word;
}

/// The value of an environment variable, or null if it is unset or blank.
inline const char* setting_text(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && !tidy(value).empty() ? value : nullptr;
}

/// The position of `value` among `words`. Any way of saying "off" chooses the first word, and any
/// way of saying "on" chooses the second.
inline std::optional<std::size_t> parse_choice(std::string_view value, Words words) {
  std::string word = tidy(value);
  std::erase_if(word, [](char c) { return c == '-' || c == '_'; });  // as in "no-wait"
  if (among(tidy(value), {"off", "0", "false", "no", "n"})) return 0;
  if (among(tidy(value), {"on", "1", "true", "yes", "y"})) return 1;
  const auto found = std::ranges::find(words, word);
  return found != words.end() ? std::optional<std::size_t>(found - words.begin()) : std::nullopt;
}

inline std::optional<Amount> parse_amount(std::string_view value) {
  const std::string text = tidy(value);
  double number = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const std::string unit = tidy(end);
  if (number < 0 || !std::isfinite(number)) return {};
  if (unit == "%" && number <= 100) return Amount{number, true};
  if (among(unit, {"", "b", "byte", "bytes"}) && number == std::floor(number))
    return Amount{number};
  const std::size_t power = std::string_view("kmgt").find(unit[0]);
  if (power == std::string_view::npos || !among(unit.substr(1), {"", "b", "i", "ib"})) return {};
  return Amount{std::ldexp(number, 10 * static_cast<int>(power + 1))};
}

}  // namespace tether::detail
