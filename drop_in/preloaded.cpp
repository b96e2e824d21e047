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
tools::FenceEvent::~FenceEvent() {}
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

std::string note_path() {
  const char* variable = std::getenv(launcher::note_variable);
  return variable != nullptr ? variable : "";
}

/// The program may have closed the file, and given its number to one of its own.
bool has_note() {
  std::error_code error;
  return std::filesystem::read_symlink(note_path(), error)
      .string()
      .starts_with("/memfd:" + std::string(launcher::note_name));
}

[[gnu::destructor]] void report() {
  std::error_code error;
  const bool is_first = note_path().starts_with("/proc/" + std::to_string(getpid()) + '/');
  report_drop_in(is_first && (!has_note() || std::filesystem::file_size(note_path(), error) == 0));
}

}  // namespace

void note_gpu_process() noexcept {
  std::error_code error;
  if (has_note()) std::filesystem::resize_file(note_path(), 1, error);
}

}  // namespace tether::detail

extern "C" void tether_run_stand_down() { tether::detail::stand_down_drop_in(); }
