// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "replay/explain/words.hpp"
#include "replay/obstacles.hpp"

namespace tether::detail {

/// The kernels, copies and fills of one launch, with their arguments.
class WorkList {
 public:
  /// The later calls describe this piece of work.
  void begin(std::string label);
  void add_arguments(std::span<const std::byte> bytes, const ViewFinder& find_view);
  void set_range(std::span<const std::int64_t> bounds);

  /// The label of the latest piece of work, or nothing.
  std::string latest() const { return m_all.empty() ? "" : m_all.back().label; }
  /// The labels of the kernels whose arguments have not been seen.
  std::vector<std::string> unchecked() const;

  /// What a graph that had recorded `first` would get wrong in this launch. Each result has a key
  /// that is the same when the same mistake comes again with other numbers. Its text is empty if an
  /// earlier result says the same.
  std::vector<std::pair<std::string, Finding>> differences_from(const WorkList& first,
                                                                Reach side) const;

 private:
  struct Work {
    std::string label;
    CallStack place;
    std::vector<Word> arguments;
    /// The beginning and the end of each dimension.
    std::vector<std::int64_t> range;
  };

  /// Each change with its remedy, by the place of the argument.
  static std::map<std::size_t, std::string> changes(const Work& before, const Work& after,
                                                    Reach side);

  std::vector<Work> m_all;
};

}  // namespace tether::detail
