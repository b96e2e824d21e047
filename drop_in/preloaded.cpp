// What only tether-run's library has: stand-ins for all that the core asks of Kokkos, and a word
// to the user if neither the program nor any of its children was reached.

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <tether/detail/tools.hpp>

#include "launcher.hpp"
#include "process.hpp"
#include "runtime/program.hpp"

namespace tether::detail {

tools::FenceEvent::FenceEvent(const char* /*label*/, std::uint64_t /*instance*/)
    : m_reported(false) {}
tools::FenceEvent::~FenceEvent() = default;
std::string tools::space_name(const char* backend, MemoryKind /*kind*/) { return backend; }
bool tools::report_allocation(const char* /*space*/, const char* /*label*/, const void* /*data*/,
                              std::size_t /*bytes*/) {
  return false;
}
void tools::report_deallocation(const char* /*space*/, const char* /*label*/, const void* /*data*/,
                                std::size_t /*bytes*/) {}

bool kokkos::is_initialized() noexcept { return false; }
void kokkos::require_only_copy(const char* /*call*/) {}
void kokkos::register_finalize(void (* /*finalize*/)()) {}

namespace {

[[gnu::destructor]] void report() {
  const char* variable = std::getenv(launcher::note_variable);
  const std::string note = variable != nullptr ? variable : "";
  std::error_code error;
  // The program may have closed the file, and given its number to one of its own.
  const bool has_note = std::filesystem::read_symlink(note, error)
                            .string()
                            .starts_with("/memfd:" + std::string(launcher::note_name));
  const bool is_first = note.starts_with("/proc/" + std::to_string(getpid()) + '/');
  report_drop_in(is_first && (!has_note || std::filesystem::file_size(note, error) == 0));
  if (has_note && drop_in_reached()) std::filesystem::resize_file(note, 1, error);
}

}  // namespace
}  // namespace tether::detail

extern "C" void tether_run_stand_down() { tether::detail::stand_down_drop_in(); }
