#include "base/settings.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <ostream>
#include <string>
#include <string_view>
#include <tether/error.hpp>
#include <vector>

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): POSIX names no header

namespace tether::detail {
namespace {

struct Variable {
  const char* name;
  std::vector<std::string_view> words;  // the default first
};

Variable held_report() { return {"TETHER_HELD_REPORT", {"silent", "print", "fatal"}}; }
Variable caching() { return {"TETHER_CACHING", {"on", "off", "1", "0", "true", "false"}}; }
Variable marks() { return {"TETHER_MARKS", {"auto", "thread"}}; }

/// Job scripts and env files bring stray case, blanks, quotes and carriage returns.
std::string tidy(std::string_view value) {
  constexpr std::string_view padding = " \t\r\n\"'";
  value.remove_prefix(std::min(value.find_first_not_of(padding), value.size()));
  std::string word(value.substr(0, value.find_last_not_of(padding) + 1));
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word;
}

std::size_t choice(const Variable& variable) {
  const char* value = std::getenv(variable.name);
  const std::string word = tidy(value == nullptr ? "" : value);
  if (word.empty()) return 0;
  std::string known;
  for (std::size_t i = 0; i < variable.words.size(); ++i) {
    if (variable.words[i] == word) return i;
    known += (i == 0 ? "" : ", ") + std::string(variable.words[i]);
  }
  fail(variable.name, "the value " + quote(value) + " is unknown. Use one of: " + known);
}

void report_unknown_names() {
  // The last two belong to CMake's find_package.
  const std::array<std::string_view, 5> known{held_report().name, caching().name, marks().name,
                                              "TETHER_ROOT", "TETHER_DIR"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view name = *entry;
    name = name.substr(0, name.find('='));
    if (!name.starts_with("TETHER_") || std::ranges::count(known, name) != 0) continue;
    run_or_report("reading the environment", [&] {
      fail(quote(name), "no such setting. There are " + std::string(known[0]) + ", " +
                            std::string(known[1]) + " and " + std::string(known[2]));
    });
  }
}

}  // namespace

Settings Settings::from_environment() {
  const Settings settings{static_cast<HeldReport>(choice(detail::held_report())),
                          choice(detail::caching()) % 2 == 0, choice(marks()) == 1};
  report_unknown_names();
  return settings;
}

std::ostream& operator<<(std::ostream& out, const Settings& settings) {
  const auto print = [&](const Variable& variable, std::size_t index) {
    out << "  " << variable.name << ": " << variable.words[index] << '\n';
  };
  print(held_report(), static_cast<std::size_t>(settings.held_report));
  print(caching(), settings.caching ? 0 : 1);
  print(marks(), settings.thread_marks ? 1 : 0);
  return out;
}

}  // namespace tether::detail
