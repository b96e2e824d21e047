// SPDX-License-Identifier: Apache-2.0
#include "device/capture_gate.hpp"

namespace tether::detail {
namespace {

// User code in a section may make a guard or call finalize, and must not wait for itself.
thread_local std::uint64_t t_sections = 0;

}  // namespace

CaptureGate::Section::Section(CaptureGate& gate, bool serves_others) noexcept {
  std::uint64_t state = gate.m_state.load();
  do {
    if (state >= one_guard) return;
    // Newcomers would otherwise keep a closing gate open for ever.
    const bool needed_inside = t_sections != 0 || (serves_others && state != 0);
    if (gate.m_closing.load() != 0 && !needed_inside) return;
  } while (!gate.m_state.compare_exchange_weak(state, state + 1));
  m_gate = &gate;
  ++t_sections;
}

CaptureGate::Section::~Section() {
  if (m_gate == nullptr) return;
  --t_sections;
  m_gate->m_state.fetch_sub(1);
  if (m_gate->m_closing.load() != 0) m_gate->m_state.notify_all();
}

void CaptureGate::close() noexcept {
  ++m_closing;
  m_state -= t_sections;
  m_state.notify_all();  // another thread may be closing too
  std::uint64_t state = m_state.load();
  while (state % one_guard != 0 ||
         !m_state.compare_exchange_strong(state, state + one_guard + t_sections)) {
    if (state % one_guard != 0) m_state.wait(state);
    state = m_state.load();
  }
  --m_closing;
}

bool CaptureGate::in_section() noexcept { return t_sections != 0; }

}  // namespace tether::detail
