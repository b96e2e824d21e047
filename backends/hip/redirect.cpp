// SPDX-License-Identifier: Apache-2.0
#include "redirect.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <tether/error.hpp>
#include <vector>

namespace tether::detail::hip_backend {
namespace {

struct Module {
  std::string path;
  Elf64_Addr base = 0;
  std::span<const Elf64_Phdr> segments;
};

template <class T>
T* at(Elf64_Addr address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

std::vector<Module> loaded_modules() {
  std::vector<Module> modules;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* list) {
        static_cast<std::vector<Module>*>(list)->push_back(
            {info->dlpi_name, info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}});
        return 0;
      },
      &modules);
  return modules;
}

unsigned long long loads_so_far() {
  unsigned long long count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* result) {
        *static_cast<unsigned long long*>(result) = info->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

/// The loader makes the whole pages of a module's RELRO segment read-only once it has filled them.
void write(const Module& module, Elf64_Addr slot, void* value) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const auto page_size = static_cast<Elf64_Addr>(sysconf(_SC_PAGESIZE));
  const Elf64_Addr page = slot / page_size * page_size;
  bool read_only = false;
  for (const Elf64_Phdr& segment : module.segments) {
    const Elf64_Addr start = module.base + segment.p_vaddr;
    if (segment.p_type == PT_GNU_RELRO)
      read_only = slot >= start && page + page_size <= start + segment.p_memsz;
  }
  if (read_only && mprotect(at<void>(page), page_size, PROT_READ | PROT_WRITE) != 0) {
    fail("tether::Hip", "cannot watch hipStreamDestroy in " + quote(module.path) +
                            ". Link Tether ahead of HIP's library");
  }
  std::atomic_ref(*at<void*>(slot)).store(value);
  if (read_only) mprotect(at<void>(page), page_size, PROT_READ);
}

void redirect_in(const Module& module, const char* name, void* replacement) {
  std::map<Elf64_Sxword, Elf64_Xword> tags;
  for (const Elf64_Phdr& segment : module.segments) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (auto* tag = at<Elf64_Dyn>(module.base + segment.p_vaddr); tag->d_tag != DT_NULL; ++tag)
      tags[tag->d_tag] = tag->d_un.d_val;
  }
  for (const auto& [table, bytes] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
    for (const Elf64_Rela& entry :
         std::span(at<Elf64_Rela>(tags[table]), tags[bytes] / sizeof(Elf64_Rela))) {
      if (ELF64_R_SYM(entry.r_info) == 0) continue;
      const Elf64_Sym& symbol = at<Elf64_Sym>(tags[DT_SYMTAB])[ELF64_R_SYM(entry.r_info)];
      if (symbol.st_shndx == SHN_UNDEF &&
          std::strcmp(at<char>(tags[DT_STRTAB] + symbol.st_name), name) == 0)
        write(module, module.base + entry.r_offset, replacement);
    }
  }
}

}  // namespace

void redirect_calls(const char* name, void* replacement) {
  static std::atomic<unsigned long long> loads_seen{0};
  const unsigned long long loads = loads_so_far();
  if (loads == loads_seen) return;
  for (const Module& module : loaded_modules()) {
    // Opening a module waits until another thread has finished loading it, and keeps it loaded.
    void* handle =
        dlopen(module.path.empty() ? nullptr : module.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    redirect_in(module, name, replacement);
    dlclose(handle);
  }
  loads_seen = loads;
}

}  // namespace tether::detail::hip_backend
