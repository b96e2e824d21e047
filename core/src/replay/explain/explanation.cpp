// SPDX-License-Identifier: Apache-2.0
#include "replay/explain/explanation.hpp"

#include <algorithm>
#include <tether/error.hpp>
#include <utility>

#include "replay/explain/symbols.hpp"

namespace tether::detail {
namespace {

std::string count_of(std::size_t count, const std::string& thing) {
  return std::to_string(count) + ' ' + thing + (count == 1 ? "" : "s");
}

std::string numbered(const std::vector<std::string>& lines) {
  std::string text;
  for (std::size_t index = 0; index < lines.size(); ++index)
    text += "  " + std::to_string(index + 1) + ": " + lines[index] + ".\n";
  return text;
}

std::string limits_of(const WorkList& work) {
  std::string text =
      "  Later launches are compared with this one. Not checked: host code that changes memory on "
      "the heap or in a shared library, prints, or calls MPI";
  if (symbols::users_variables().empty())
    text += "; static variables, for lack of symbols or of nm";
  if (const std::vector<std::string> kernels = work.unchecked(); !kernels.empty()) {
    text += "; the arguments of " + count_of(kernels.size(), "kernel") + ", such as " +
            quote(kernels.front());
  }
  return text + ".\n";
}

}  // namespace

bool Explanation::begin_launch() {
  ++m_launches;
  if (m_staleness && m_staleness->change()) m_first.reset();
  return m_launches > 1;
}

void Explanation::add_mistakes(const std::vector<std::pair<std::string, Finding>>& mistakes) {
  for (const auto& [key, finding] : mistakes) {
    if (m_known_keys.insert(key).second && !finding.text.empty()) m_mistakes.push_back(finding);
  }
}

std::vector<std::string> Explanation::new_lines(const std::vector<Finding>& findings) {
  std::vector<const CallStack*> places;
  places.reserve(findings.size());
  for (const Finding& finding : findings) places.push_back(&finding.place);
  symbols::prepare(places);

  std::vector<std::string> lines;
  for (const Finding& finding : findings) {
    const std::string line = symbols::users_line(finding.place);
    const std::string text = (line.empty() ? "" : line + ": ") + finding.text;
    // Without a source line, only the call stack tells two obstacles with the same words apart.
    std::string identity = text;
    for (const CallStack::Frame& frame : finding.place.frames) {
      if (line.empty() && m_launches == 1) identity += std::to_string(frame.code);
    }
    if (m_printed.insert(identity).second) lines.push_back(text);
  }
  m_printed.insert(lines.begin(), lines.end());
  return lines;
}

void Explanation::end_launch(std::optional<WorkList> work, const Obstacles& obstacles, Reach side,
                             std::ostream& out) {
  if (work && m_first) add_mistakes(work->differences_from(*m_first, side));
  const std::string graph = "tether: the graph" + made_at(m_where);
  const std::string launch = graph + ", in launch " + std::to_string(m_launches);
  std::string text;
  const std::vector<std::string> found = new_lines(obstacles.entries());
  if (m_launches == 1) {
    text = graph + ", has " +
           (found.empty() ? "no obstacles.\n" : count_of(found.size(), "obstacle") + ":\n") +
           numbered(found) + limits_of(work.value_or(WorkList()));
  } else if (!found.empty()) {
    text = launch + ", has " + count_of(found.size(), "new obstacle") + ":\n" + numbered(found);
  }
  if (const auto mistakes = new_lines(std::exchange(m_mistakes, {})); !mistakes.empty())
    text += launch + ", does what a replay would not repeat:\n" + numbered(mistakes);
  out << text;  // one write keeps the lines of several ranks or threads apart

  if (!work || m_first) return;
  m_first = std::move(work);
  m_staleness = std::make_unique<Staleness>(side, std::span<const std::uintptr_t>());
}

}  // namespace tether::detail
