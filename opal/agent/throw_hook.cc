#include "opal/agent/throw_hook.h"

#include <dlfcn.h>
#include <link.h>

#include "opal/agent/safe/config.h"
#include "opal/agent/safe/throw_sites.h"
#include "util/process/own_stack.h"
#include "util/safe/dynamic_section.h"
#include "util/safe/strings.h"

// Null unless the program is linked to a C++ runtime.
extern "C" [[gnu::weak, gnu::visibility("default")]] void runtime_function() asm("__cxa_rethrow");

namespace rankstack::agent {
namespace {

namespace cpu = safe::cpu;

std::atomic<void*> next_throw;

// dlsym would not see a runtime that came with a plug-in, and would wait for any dlopen that is under way.
int look_in_runtime(dl_phdr_info* object, size_t /*size*/, void* is_any_library) {
  if (is_any_library == nullptr && !safe::is_library(object->dlpi_name, "libstdc++")) return 0;
  for (const Elf64_Phdr& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const safe::DynamicSection symbols(object->dlpi_addr, segment);
    if (symbols.find_function("__cxa_rethrow") != nullptr) next_throw = symbols.find_function("__cxa_throw");
  }
  return next_throw != nullptr ? 1 : 0;
}

// Unwinding now would cost several times as much as copying the stack.
void note_throw(const void* object, const void* type, const cpu::Registers& registers) {
  size_t index = throw_sites.slot_of(object);
  const bool is_new = index == ThrowSites::capacity;
  if (is_new) index = throw_sites.next_slot++ % ThrowSites::capacity;
  ThrowSites::Slot& slot = throw_sites.slots[index];
  if (slot.is_being_written.exchange(true, std::memory_order_acquire)) return;
  if (throw_sites.objects[index] != object) throw_sites.objects[index] = object;

  node::ThrowSite& site = slot.site;
  slot.type = type;
  site.registers = registers;
  site.word_count =
      std::min(site.stack.size(), process::room_on_own_stack(registers[cpu::stack_pointer]) / sizeof(uint64_t));
  cpu::copy_unwatched(site.stack.data(), reinterpret_cast<const void*>(registers[cpu::stack_pointer]),
                      site.word_count * sizeof(uint64_t));
  slot.is_being_written.store(false, std::memory_order_release);
}

}  // namespace

void find_next_throw() {
  if (runtime_function != nullptr && next_throw == nullptr) next_throw = dlsym(RTLD_NEXT, "__cxa_throw");
}

// Only under libstdc++'s version of the name. So no program is linked to it in place of its own runtime, and the users
// of other runtimes do not come here.
[[gnu::visibility("default")]] void interposed_throw(void*, void*, void (*)(void*)) asm("interposed_throw");
asm(".symver interposed_throw, __cxa_throw@CXXABI_1.3");

void interposed_throw(void* object, void* type, void (*destructor)(void*)) {
  if (config.reports_something) note_throw(object, type, cpu::registers_at_call());
  if (next_throw == nullptr && dl_iterate_phdr(look_in_runtime, nullptr) == 0)
    dl_iterate_phdr(look_in_runtime, &next_throw);
  reinterpret_cast<decltype(&interposed_throw)>(next_throw.load())(object, type, destructor);
}

}  // namespace rankstack::agent
