// Unwinds from outside the process, by the unwind tables that libdw decodes. It stops at the first frame that
// it cannot trust.
#include <dwarf.h>

#include <algorithm>
#include <cstring>

#include "mca/backtrace/backtrace.h"
#include "mca/backtrace/libdw/frame_pointer.h"
#include "mca/backtrace/libdw/manifest.h"
#include "mca/backtrace/return_address.h"
#include "mca/host/subject.h"
#include "util/process/unwind_tables.h"

namespace rankstack::mca::backtrace_libdw {
namespace {

namespace cpu = safe::cpu;

constexpr const char* lacks_register =
    "the thread was read without waking it, and this frame needs a register that the kernel does not show";

const dwarf::UnwindRule* rule_at(const Subject& subject, uint64_t address) {
  return process::unwind_rule_at(subject.space, subject.pid, address);
}

bool is_function_start(const Subject& subject, uint64_t address) {
  const dwarf::UnwindRule* rule = rule_at(subject, address);
  return rule != nullptr && !rule->is_signal_return &&
         rule->start + subject.space.module_at(address)->image.bias == address;
}

// Where calls do not push, a frame record says nothing of the size of its frame. But the caller's table says how far
// its own record, to which its frame pointer leads, lies above its stack pointer. Returns whether it does.
bool find_stack_pointer(const Subject& subject, cpu::Registers& registers) {
  const dwarf::UnwindRule* rule = rule_at(subject, registers[cpu::program_counter] - 1);
  if (rule == nullptr || rule->is_signal_return || rule->needs(cpu::frame_pointer)) return false;
  const auto read_address = [](uint64_t address, void* into, size_t size) {
    std::memcpy(into, &address, std::min(size, sizeof address));
    return true;
  };
  const auto offsets = rule->caller(cpu::Registers(), read_address);
  if (!offsets || rule->saved[cpu::frame_pointer].empty()) return false;
  const uint64_t record = (*offsets)[cpu::frame_pointer];
  const uint64_t sp = registers[cpu::frame_pointer] - record;
  if ((*offsets)[cpu::program_counter] != record + sizeof record || sp < registers[cpu::stack_pointer]) return false;
  registers[cpu::stack_pointer] = sp;
  return true;
}

// For a call through a bad pointer, for generated code and for assembly without a table.
std::optional<cpu::Registers> guess_caller(const Subject& subject, const cpu::Registers& registers,
                                           bool was_interrupted) {
  const process::AddressSpace& space = subject.space;
  const auto read = [&](uint64_t address, uint64_t& word) { return space.read(address, word); };
  const process::Region* stack = space.region_at(registers[cpu::stack_pointer]);
  const auto is_plausible = [&](const cpu::Registers& caller) {
    return stack != nullptr && stack->contains(caller[cpu::stack_pointer]) &&
           is_return_address(space, caller[cpu::program_counter]);
  };
  cpu::Registers by_entry = registers;
  cpu::Registers by_record = registers;
  const bool has_entry = was_interrupted && cpu::return_from_entry(by_entry, read) && is_plausible(by_entry);
  const bool has_record = space.is_code(registers[cpu::program_counter]) &&
                          cpu::return_by_frame_pointer(by_record, read) && is_plausible(by_record);
  // Inside real code, the word on top of the stack may be a stale return address; a frame pointer comes first. A stale
  // link register leads back into the code without a table, so one that leads elsewhere is that of a leaf.
  const bool is_leaf = cpu::has_link_register && has_entry &&
                       by_entry[cpu::program_counter] != by_record[cpu::program_counter] &&
                       rule_at(subject, by_entry[cpu::program_counter] - 1) != nullptr;
  if (has_record && !is_leaf) return by_record;
  return has_entry ? std::optional(by_entry) : std::nullopt;
}

bool needs_link_register(const dwarf::UnwindRule& rule) {
  return cpu::has_link_register && rule.saved[cpu::program_counter].front().atom == DW_OP_regx &&
         rule.saved[cpu::program_counter].front().number == cpu::return_address_register;
}

// The frame must have a rule.
bool supply_frame_pointer(const Subject& subject, const RawFrame& frame, cpu::Registers& registers) {
  const process::Module& module = *subject.space.module_at(frame.lookup_address());
  const auto found =
      recover_frame_pointer(subject.space, module, *process::unwind_table_of(subject.space, subject.pid, module),
                            frame.lookup_address(), frame.sp);
  registers[cpu::frame_pointer] = found.value_or(0);
  return found.has_value();
}

struct Lacks {
  // So it is in a thread that was read while it slept, until some function is found to have saved it.
  bool frame_pointer = false;
  bool stack_pointer = false;
};

// Null if the rule has all the registers that it needs, or there is no rule.
const char* supply_registers(const Subject& subject, const RawFrame& frame, const dwarf::UnwindRule* rule,
                             cpu::Registers& registers, Lacks& lacks) {
  if (rule == nullptr) return nullptr;
  if (lacks.stack_pointer && !rule->needs(cpu::frame_pointer)) {
    return "the frame that this one called has no unwind table, and does not show its size";
  }
  if (!lacks.frame_pointer) return nullptr;
  if (rule->needs(cpu::frame_pointer) && !supply_frame_pointer(subject, frame, registers)) return lacks_register;
  if (needs_link_register(*rule) && registers[cpu::return_address_register] == 0) return lacks_register;
  lacks.frame_pointer = rule->saved[cpu::frame_pointer].empty();
  return nullptr;
}

// Null if it is one.
const char* why_no_return_address(const Subject& subject, uint64_t address) {
  // Fibers and some runtimes end their stacks with a zero.
  if (address == 0) return "this frame's return address is 0";
  if (is_return_address(subject.space, address)) return nullptr;
  return is_function_start(subject, address)
             ? "this frame returns to the start of a function, as the first of a fiber does"
             : untrusted_return_address;
}

const char* unwind(const rankstack_host* /*host*/, const rankstack_process* process, const uint64_t* start,
                   rankstack_frames* frames) {
  const Subject& subject = Subject::of(process);
  const process::AddressSpace& space = subject.space;
  const auto read = [&](uint64_t address, void* into, size_t size) { return space.read(address, into, size); };
  cpu::Registers registers;
  std::copy_n(start, registers.size(), registers.begin());

  Lacks lacks{.frame_pointer = registers[cpu::frame_pointer] == 0};

  for (uint16_t flags = RANKSTACK_FRAME_EXACT;;) {
    const RawFrame frame{.pc = registers[cpu::program_counter], .sp = registers[cpu::stack_pointer], .flags = flags};
    const dwarf::UnwindRule* rule = rule_at(subject, frame.lookup_address());
    if (!frames->add(frames, frame.pc, lacks.stack_pointer ? 0 : frame.sp, flags)) {
      return "the stack goes round in a loop, or is too deep to follow";
    }
    if (rule != nullptr && rule->has_no_caller()) return nullptr;
    if (const char* reason = supply_registers(subject, frame, rule, registers, lacks)) return reason;

    const auto caller = rule != nullptr ? rule->caller(registers, read)
                                        : guess_caller(subject, registers, (flags & RANKSTACK_FRAME_EXACT) != 0);
    if (!caller)
      return rule != nullptr ? "the stack cannot be read past this frame" : "no unwind table covers this frame";
    if (*caller == registers) return "this frame's unwind table leads nowhere";
    registers = *caller;
    const bool is_after_gap = rule == nullptr && space.is_code(frame.pc);
    lacks.stack_pointer = cpu::has_link_register && is_after_gap && !find_stack_pointer(subject, registers);

    if (rule != nullptr && rule->is_signal_return) {
      flags = RANKSTACK_FRAME_EXACT;
      continue;
    }
    if (const char* reason = why_no_return_address(subject, registers[cpu::program_counter])) return reason;
    flags = is_after_gap ? RANKSTACK_FRAME_AFTER_GAP : 0;
  }
}

constexpr rankstack_backtrace operations{unwind};

}  // namespace

extern const rankstack_component reporter_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &operations};

}  // namespace rankstack::mca::backtrace_libdw
