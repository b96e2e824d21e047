// SPDX-License-Identifier: Apache-2.0
#include "replay/explain/work_list.hpp"

#include <algorithm>
#include <cstring>
#include <set>
#include <tether/error.hpp>
#include <utility>

namespace tether::detail {
namespace {

std::string range_as_text(std::span<const std::int64_t> bounds) {
  std::string text;
  for (; bounds.size() >= 2; bounds = bounds.subspan(2)) {
    text += (text.empty() ? "[" : " x [") + std::to_string(bounds[0]) + ", " +
            std::to_string(bounds[1]) + ')';
  }
  return text;
}

}  // namespace

void WorkList::begin(std::string label) {
  m_all.push_back({std::move(label), CallStack::here(), {}, {}});
}

void WorkList::add_arguments(std::span<const std::byte> bytes, const ViewFinder& find_view) {
  while (!bytes.empty()) {
    std::uint64_t bits = 0;
    const std::size_t count = std::min(bytes.size(), sizeof bits);
    std::memcpy(&bits, bytes.data(), count);
    m_all.back().arguments.push_back(classify(bits, find_view));
    bytes = bytes.subspan(count);
  }
}

void WorkList::set_range(std::span<const std::int64_t> bounds) {
  m_all.back().range.assign(bounds.begin(), bounds.end());
}

std::vector<std::string> WorkList::unchecked() const {
  std::vector<std::string> labels;
  for (const Work& work : m_all) {
    // Kokkos's own kernels take their arguments from the Views that they work on.
    if (work.arguments.empty() && !work.label.starts_with("Kokkos::")) labels.push_back(work.label);
  }
  return labels;
}

std::map<std::size_t, std::string> WorkList::changes(const Work& before, const Work& after,
                                                     Reach side) {
  if (before.range != after.range) {
    return {{0, "its range from " + range_as_text(before.range) + " to " +
                    range_as_text(after.range) +
                    ". Capture again when the range changes, or launch over the largest range and "
                    "test against a tether::Scalar"}};
  }
  if (before.arguments.size() != after.arguments.size())
    return {{0, "its functor. Capture a graph for each branch"}};
  std::map<std::size_t, std::string> all;
  for (std::size_t index = 0; index < before.arguments.size(); ++index) {
    const Word& old = before.arguments[index];
    if (side == Reach::device && may_be_padding(old, after.arguments[index])) continue;
    if (const std::optional<std::string> change = describe_change(old, after.arguments[index])) {
      all[index] =
          *change + (old.kind == Word::view
                         ? ". Capture as many steps as bring the Views back to their places"
                         : ". If the work reads that value, keep it in a tether::Scalar. If not, "
                           "move it out of the object that the work captures");
    }
  }
  return all;
}

std::vector<std::pair<std::string, Finding>> WorkList::differences_from(const WorkList& first,
                                                                        Reach side) const {
  std::vector<std::pair<std::string, Finding>> found;
  std::set<std::string> said;
  const auto name = [](const std::vector<Work>& all, std::size_t index) {
    return index < all.size() ? quote(all[index].label) : "the end of the function";
  };
  for (std::size_t index = 0; index < std::max(m_all.size(), first.m_all.size()); ++index) {
    const std::string now = name(m_all, index);
    const std::string before = name(first.m_all, index);
    const CallStack& place = (index < m_all.size() ? m_all : first.m_all)[index].place;
    if (now != before) {
      std::string text = "place " + std::to_string(index + 1) + " of the work has changed from ";
      text.append(before).append(" to ").append(now).append(". Capture a graph for each branch");
      found.push_back({text, {text, place}});
      break;  // nothing after it lines up
    }
    for (const auto& [argument, change] : changes(first.m_all[index], m_all[index], side)) {
      // One value often reaches many kernels. Only the first of them is named.
      const bool is_first = said.insert(change).second;
      std::string text = "the work " + now;
      text.append(" has changed ").append(change);
      found.push_back(
          {std::to_string(index) + ' ' + std::to_string(argument), {is_first ? text : "", place}});
    }
  }
  return found;
}

}  // namespace tether::detail
