#include "runtime/held_list.hpp"

#include <cstdlib>
#include <iostream>
#include <tether/detail/block.hpp>
#include <tether/detail/lane.hpp>
#include <tether/error.hpp>

#include "runtime/runtime.hpp"

namespace tether::detail {
namespace {

std::string describe(const Block& block) {
  const ViewPayload* view = block.view();
  return (view != nullptr ? "View " + quote(view->label()) : "Workspace") + ", " +
         std::to_string(block.bytes_asked()) + " bytes";
}

std::string describe(const Object& object) {
  switch (object.kind()) {
    case Kind::instance: return "Instance";
    case Kind::resource: return "cached resource";
    case Kind::block: return describe(static_cast<const Block&>(object));
    case Kind::pool: return "Pool";
    case Kind::native_pool: return "NativePool";
    case Kind::event: return "Event";
    case Kind::lane: return static_cast<const Lane&>(object).stream().owned() ? "Stream" : "";
    default: return "";
  }
}

}  // namespace

void HeldList::add(const Object& object) {
  if (object.runtime().settings.held_report == HeldReport::silent) return;
  std::string line = describe(object);
  if (line.empty()) return;
  line += ", on " + std::string(object.runtime().driver.traits().name) + " device " +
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

}  // namespace tether::detail
