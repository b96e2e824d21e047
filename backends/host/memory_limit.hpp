// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <filesystem>

namespace tether::host {

/// The least memory limit of this process's control groups, which containers and batch systems set.
/// SIZE_MAX if there is none. Tests pass another `root`.
std::size_t control_group_limit(const std::filesystem::path& root = "/");

}  // namespace tether::host
