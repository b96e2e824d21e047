// SPDX-License-Identifier: Apache-2.0
// The public functions that act on the whole registry.

#include <ostream>
#include <tether/collect.hpp>
#include <tether/config.hpp>
#include <tether/error.hpp>
#include <tether/finalize.hpp>
#include <tether/stats.hpp>
#include <utility>

#include "base/drop_watch.hpp"
#include "instance/runtime.hpp"
#include "registry/drop_in_link.hpp"
#include "registry/registry.hpp"
#include "registry/reports.hpp"

namespace tether {

using detail::Registry;

HookId push_finalize_hook(Phase phase, std::function<void()> hook) {
  return Registry::current().hooks().push(phase, std::move(hook));
}

HookId push_finalize_hook(std::function<void()> hook) {
  return push_finalize_hook(Phase::instances, std::move(hook));
}

bool cancel_finalize_hook(HookId id) { return Registry::current().hooks().cancel(id); }

void finalize() { Registry::current().finalize(); }

bool is_finalized() noexcept { return Registry::current().finalized(); }

void collect() {
  for (detail::Runtime* runtime : Registry::current().runtimes()) runtime->memory.collect();
}

void release_unused() {
  // An object kept on one back end may hold a handle of another.
  const auto runtimes = Registry::current().runtimes();
  detail::DropWatch watch;
  do {
    for (detail::Runtime* runtime : runtimes) runtime->release_unused();
  } while (runtimes.size() > 1 && watch.take());
  detail::release_drop_in_cache();
}

CaptureGuard::CaptureGuard() : m_gate(Registry::current().gate()) { m_gate.close(); }

CaptureGuard::~CaptureGuard() { m_gate.reopen(); }

Stats stats() { return Registry::current().stats(); }

void print_held(std::ostream& out) {
  detail::HeldList held(true);
  for (detail::Runtime* runtime : Registry::current().runtimes()) held.add_all(*runtime);
  held.print(out, "tether: held: ");
}

std::ostream& operator<<(std::ostream& out, const PoolStats& stats) {
  return out << "bytes in use: " << stats.bytes_in_use << " (peak " << stats.peak_bytes_in_use
             << ")\nbytes pending: " << stats.bytes_pending << " (peak " << stats.peak_bytes_pending
             << ")\nbytes reserved: " << stats.bytes_reserved << " (peak "
             << stats.peak_bytes_reserved << ")\n";
}

std::ostream& operator<<(std::ostream& out, const Stats& stats) {
  return out << "live instances: " << stats.live_instances << " (peak " << stats.peak_instances
             << ")\nlive streams: " << stats.live_streams << " (peak " << stats.peak_streams
             << ")\nlive events: " << stats.live_events << " (peak " << stats.peak_events
             << ")\ncached resources: " << stats.resource_hits << " hits, " << stats.resource_misses
             << " misses\n"
             << static_cast<const PoolStats&>(stats);
}

void print_configuration(std::ostream& out) {
  out << "Tether:\n  version: " TETHER_VERSION_STRING "\n  back ends: " TETHER_BACKEND_NAMES "\n";
  try {
    out << Registry::current().settings();
  } catch (const Error& error) {
    out << "  " << error.what() << '\n';
  }
}

}  // namespace tether
