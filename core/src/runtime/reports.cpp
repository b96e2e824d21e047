#include "runtime/reports.hpp"

#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "runtime/runtime.hpp"

namespace tether::detail {
namespace {

std::string describe(Block& block) {
  std::string name = "Workspace";
  block.view.visit([&](const ViewInfo& view) { name = "View " + quote(view.label()); });
  return name + ", " + std::to_string(block.bytes_asked()) + " bytes";
}

std::string describe(Object& object) {
  switch (object.kind()) {
    case Kind::instance: return "Instance";
    case Kind::resource: return "cached resource";
    case Kind::block: return describe(static_cast<Block&>(object));
    case Kind::pool: return "Pool";
    case Kind::native_pool: return object.where().line() != 0 ? "NativePool" : "";
    case Kind::event: return "Event";
    case Kind::shared_stream:
      return static_cast<const SharedStream&>(object).state().owned() ? "Stream" : "";
    default: return "";
  }
}

}  // namespace

void HeldList::add(Object& object, const Runtime& runtime) {
  if (runtime.memory.settings.held_report == HeldReport::silent) return;
  std::string line = describe(object);
  if (line.empty()) return;
  line += ", on " + std::string(runtime.devices.driver.traits().name) + " device " +
          std::to_string(object.device());
  if (const Where& where = object.where(); where.line() != 0) {
    line += ", made at " + std::string(where.file_name()) + ':' + std::to_string(where.line());
  }
  m_lines.push_back(line);
}

void HeldList::report(HeldReport mode) const {
  std::cerr << "tether: still held at finalize: " << m_lines.size() << '\n';
  for (const std::string& line : m_lines) std::cerr << "  " << line << '\n';
  if (mode != HeldReport::fatal) return;
  std::cerr << "tether: aborting, because TETHER_HELD_REPORT is fatal\n";
  std::abort();
}

void print_stats_report(std::ostream& out, const Stats& stats, Process& process) {
  std::ostringstream text;  // in one piece, since several ranks may share a terminal
  text << "tether: at the end\n" << stats << std::fixed << std::setprecision(3);
  const auto waits = process.waits.entries();
  if (waits.empty()) text << "waits: none\n";
  for (const auto& [label, wait] : waits) {
    text << "waits in " << label << ": " << wait.count << ", for "
         << std::chrono::duration<double, std::milli>(wait.time).count() << " ms\n";
  }
  out << text.str();
}

}  // namespace tether::detail
