#include "opal/agent/rebind.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "opal/agent/safe/libc.h"
#include "util/safe/cpu.h"
#include "util/safe/dynamic_section.h"

namespace rankstack::agent {
namespace {

struct Object {
  uint64_t bias;
  std::span<const Elf64_Phdr> segments;

  const Elf64_Phdr* segment_at(uint32_t type, uint64_t address) const {
    const auto found = std::ranges::find_if(segments, [&](const Elf64_Phdr& segment) {
      return segment.p_type == type && address - bias - segment.p_vaddr < segment.p_memsz;
    });
    return found != segments.end() ? &*found : nullptr;
  }

  void write_slot(uint64_t slot, void* value) const {
    const Elf64_Phdr* loaded = segment_at(PT_LOAD, slot);
    if (loaded == nullptr || (loaded->p_flags & PF_W) == 0 || *reinterpret_cast<void**>(slot) == value) return;

    // The loader has made the whole pages of PT_GNU_RELRO read-only.
    const auto page_size = static_cast<uint64_t>(getpagesize());
    const uint64_t page = slot / page_size * page_size;
    const Elf64_Phdr* relro = segment_at(PT_GNU_RELRO, slot);
    const bool is_protected = relro != nullptr && page + page_size <= bias + relro->p_vaddr + relro->p_memsz;
    if (is_protected && mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ | PROT_WRITE) != 0) return;
    __atomic_store_n(reinterpret_cast<void**>(slot), value, __ATOMIC_RELEASE);
    if (is_protected) mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ);
  }

  void rebind(const Rebinding& rebinding) const {
    const auto segment = std::ranges::find(segments, uint32_t{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    // The plug-in's own slots are the agent's way to the real functions.
    if (segment == segments.end() || segment_at(PT_LOAD, reinterpret_cast<uint64_t>(next.sigaction)) != nullptr) return;
    const safe::DynamicSection dynamic(bias, *segment);
    for (const auto relocations : {dynamic.call_relocations(), dynamic.data_relocations()}) {
      for (const Elf64_Rela& relocation : relocations) {
        if (!safe::cpu::fills_import_slot(ELF64_R_TYPE(relocation.r_info))) continue;
        const std::string_view name = dynamic.function_of(relocation, rebinding.includes_own_functions);
        if (void* value = rebinding.replacement_for(name)) {
          write_slot(bias + relocation.r_offset, value);
        }
      }
    }
  }
};

int read_load_count(dl_phdr_info* info, size_t /*size*/, void* count) {
  *static_cast<uint64_t*>(count) = info->dlpi_adds;
  return 1;
}

struct Pass : Rebinding {
  uint64_t load_count = 0;
};

int rebind_if_settled(dl_phdr_info* info, size_t /*size*/, void* argument) {
  const Pass& pass = *static_cast<Pass*>(argument);
  if (info->dlpi_adds != pass.load_count) return 1;
  if (pass.is_wanted == nullptr || pass.is_wanted(info->dlpi_name)) {
    Object{info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}}.rebind(pass);
  }
  return 0;
}

}  // namespace

// An object that another thread is loading is listed before it is relocated, and must not be touched. dladdr
// waits for that load to end, and the count shows whether another has begun.
void rebind_imports(const Rebinding& rebinding) {
  constexpr int most_tries = 16;
  for (int tries = 0; tries < most_tries; ++tries) {
    Pass pass{rebinding};
    dl_iterate_phdr(read_load_count, &pass.load_count);
    Dl_info ignored;
    dladdr(&next, &ignored);
    if (dl_iterate_phdr(rebind_if_settled, &pass) == 0) return;
  }
}

}  // namespace rankstack::agent
