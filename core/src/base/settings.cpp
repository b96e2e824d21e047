#include "base/settings.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <initializer_list>
#include <ostream>
#include <string>
#include <string_view>
#include <tether/error.hpp>
#include <type_traits>

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): POSIX names no header

namespace tether::detail {
namespace {

/// In the order of a setting's values.
using Words = std::initializer_list<std::string_view>;

/// Calls `visit(name, value)` for a size, and `visit(name, value, words)` for a choice.
template <class S, class Visit>
void for_each_setting(S& settings, const Visit& visit) {
  visit("TETHER_HELD_REPORT", settings.held_report, Words{"silent", "print", "fatal"});
  visit("TETHER_CACHING", settings.caching, Words{"off", "on"});
  visit("TETHER_MARKS", settings.thread_marks, Words{"auto", "thread"});
  visit("TETHER_STATS", settings.stats, Words{"off", "on"});
  visit("TETHER_DROP_IN", settings.drop_in, Words{"on", "off", "fence"});
  visit("TETHER_MAX_BYTES", settings.max_bytes);
  visit("TETHER_MAX_PENDING_BYTES", settings.max_pending_bytes);
  visit("TETHER_MAX_CACHED_BYTES", settings.max_cached_bytes);
  visit("TETHER_KEEP_SLABS", settings.keep_slabs, Words{"off", "on"});
  visit("TETHER_UPSTREAM", settings.driver_upstream, Words{"plain", "driver"});
}

bool among(std::string_view word, Words words) { return std::ranges::count(words, word) != 0; }

/// Job scripts and env files bring stray case, blanks, quotes and carriage returns.
std::string tidy(std::string_view value) {
  constexpr std::string_view padding = " \t\r\n\"'";
  value.remove_prefix(std::min(value.find_first_not_of(padding), value.size()));
  std::string word(value.substr(0, value.find_last_not_of(padding) + 1));
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word;
}

std::size_t parse(const char* name, const char* value, Words words) {
  std::string word = tidy(value);
  if (among(word, {"1", "true", "yes", "y"})) word = "on";
  if (among(word, {"0", "false", "no", "n"})) word = "off";
  const auto* const found = std::ranges::find(words, word);
  if (found != words.end()) return found - words.begin();
  std::string known;
  for (const std::string_view each : words) known.append(known.empty() ? "" : ", ").append(each);
  fail(name, "the value " + quote(value) + " is unknown. Use one of: " + known);
}

Amount parse(const char* name, const char* value) {
  const std::string text = tidy(value);
  double number = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const std::string unit = tidy(end);
  if (number >= 0 && std::isfinite(number)) {
    if (unit == "%" && number <= 100) return {number, true};
    if (among(unit, {"", "b", "byte", "bytes"}) && number == std::floor(number)) return {number};
    const std::size_t power = std::string_view("kmgt").find(unit[0]);
    if (power != std::string_view::npos && among(unit.substr(1), {"", "b", "i", "ib"})) {
      return {std::ldexp(number, 10 * static_cast<int>(power + 1))};
    }
  }
  fail(name,
       "the value " + quote(value) + " is not a size. Write it like 4096, 512MB, 1.5GB or 25%");
}

void print(std::ostream& out, const std::optional<Amount>& amount) {
  if (!amount) {
    out << "default";
  } else if (amount->percent) {
    out << amount->value << '%';
  } else {
    out << amount->bytes(0);
  }
}

template <class Choice>
void print(std::ostream& out, Choice choice, Words words) {
  out << words.begin()[static_cast<std::size_t>(choice)];
}

}  // namespace

std::size_t Amount::bytes(std::size_t capacity) const noexcept {
  const double count = percent ? value / 100 * static_cast<double>(capacity) : value;
  return static_cast<std::size_t>(std::min(count, 0x1p63));
}

Settings Settings::from_environment() {
  Settings settings;
  for_each_setting(settings, []<class T>(const char* name, T& setting, auto... words) {
    const char* value = std::getenv(name);
    if (value != nullptr && !tidy(value).empty()) setting = T(parse(name, value, words...));
  });
  return settings;
}

void Settings::report_unknown_names() {
  std::string known;
  const Settings any;
  for_each_setting(any, [&](const char* name, const auto&...) { known.append(" ").append(name); });
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::string_view(*entry).find('='));
    // The two belong to CMake's find_package.
    if (!name.starts_with("TETHER_") || among(name, {"TETHER_ROOT", "TETHER_DIR"})) continue;
    if ((known + ' ').find(' ' + name + ' ') != std::string::npos) continue;
    run_or_report("reading the environment",
                  [&] { fail(quote(name), "no such setting. There are:" + known); });
  }
}

std::ostream& operator<<(std::ostream& out, const Settings& settings) {
  for_each_setting(settings, [&](const char* name, const auto& setting, auto... words) {
    print(out << "  " << name << ": ", setting, words...);
    out << '\n';
  });
  return out;
}

}  // namespace tether::detail
