// SPDX-License-Identifier: Apache-2.0
#include "function.hpp"

#include <dlfcn.h>
#include <link.h>

#include <string_view>
#include <tuple>
#include <utility>

namespace tether::drop_in {
namespace {

thread_local const Function* t_running = nullptr;

/// Looks `name` up once, and leaves no error behind for the program's dlerror().
void* look_up(std::atomic<void*>& known, void* handle, const char* name) noexcept {
  if (known != nullptr || handle == nullptr) return known;
  known = next_dlsym()(handle, name);
  if (known == nullptr) dlerror();
  return known;
}

}  // namespace

void* Library::handle() noexcept {
  if (found != nullptr) return found;
  const char* name = file_name_start;
  const auto complete_name = [](dl_phdr_info* object, std::size_t /*size*/, void* data) -> int {
    const char*& start = *static_cast<const char**>(data);
    const std::string_view path = object->dlpi_name;
    if (!path.substr(path.rfind('/') + 1).starts_with(start)) return 0;
    start = object->dlpi_name;
    return 1;
  };
  if (dl_iterate_phdr(complete_name, static_cast<void*>(&name)) != 0)
    found = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  return found;
}

void* Function::address() noexcept { return look_up(m_own, m_library.handle(), m_name); }

bool Function::is_running() const noexcept { return t_running == this; }

Status Function::call(const Arguments& arguments) noexcept {
  // RTLD_NEXT misses a library that was loaded with RTLD_LOCAL, as runtimes and Python do.
  if (look_up(m_next, RTLD_NEXT, m_name) == nullptr) m_next = address();
  void* const target = is_running() ? address() : m_next.load();
  if (target == nullptr) return not_found;
  const Function* const outer = std::exchange(t_running, this);
  const int status = std::apply(reinterpret_cast<Signature*>(target), arguments);
  t_running = outer;
  return static_cast<Status>(status);
}

}  // namespace tether::drop_in
