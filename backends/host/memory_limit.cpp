// SPDX-License-Identifier: Apache-2.0
#include "memory_limit.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

namespace tether::host {
namespace {

/// A group is also bound by the limits of the groups above it. "max" reads as no limit.
std::size_t least_limit(const std::filesystem::path& mount, std::filesystem::path group,
                        const char* file) {
  std::size_t least = SIZE_MAX;
  for (;; group = group.parent_path()) {
    std::size_t limit = 0;
    if (std::ifstream(mount / group / file) >> limit) least = std::min(least, limit);
    if (group.empty()) return least;
  }
}

}  // namespace

std::size_t control_group_limit(const std::filesystem::path& root) {
  const std::filesystem::path mount = root / "sys/fs/cgroup";
  std::size_t least = SIZE_MAX;
  // Each line is "number:controllers:/group". Version 2 names no controllers.
  std::ifstream lines(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string name;
  while (std::getline(lines, number, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, name)) {
    const std::filesystem::path group = std::filesystem::path(name).relative_path();
    if (controllers.empty()) {
      least = std::min(least, least_limit(mount, group, "memory.max"));
    } else if (controllers == "memory") {
      least = std::min(least, least_limit(mount / "memory", group, "memory.limit_in_bytes"));
    }
  }
  return least;
}

}  // namespace tether::host
