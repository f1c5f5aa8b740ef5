#include "util/process/unwind_tables.h"

#include <dwarf.h>

#include "util/process/module_file.h"

namespace rankstack::process {
namespace {

namespace cpu = safe::cpu;

// `address` lies in that code, or just before it as a return address is looked up.
bool is_in_signal_return(const AddressSpace& space, uint64_t address) {
  const auto starts_at = [&](uint64_t start) {
    auto code = cpu::signal_return_code;
    return start % cpu::instruction_alignment == 0 && space.is_code(start) && space.read(start, code) &&
           code == cpu::signal_return_code;
  };
  return starts_at(address + 1) || starts_at(address) || starts_at(address - cpu::instruction_alignment);
}

dwarf::UnwindRule rule_for_signal_frame() {
  const auto place_of = [](int number) {
    return dwarf::UnwindRule::Expression{
        {.atom = DW_OP_bregx, .number = cpu::stack_pointer, .number2 = cpu::place_in_signal_frame(number).value_or(0)}};
  };
  dwarf::UnwindRule rule{.frame_address = place_of(cpu::stack_pointer), .is_signal_return = true};
  rule.frame_address.push_back({.atom = DW_OP_deref});
  for (int number = 0; number < std::ssize(rule.saved); ++number) rule.saved[number] = place_of(number);
  std::ranges::transform(cpu::vectors_kept_by_callee, rule.saved_vectors.begin(), place_of);
  return rule;
}

}  // namespace

dwarf::UnwindTable* unwind_table_of(const AddressSpace& space, int pid, const Module& module) {
  static std::map<ModuleKey, std::unique_ptr<dwarf::UnwindTable>> tables;
  const ModuleKey key = key_of(module);
  if (const auto known = tables.find(key); known != tables.end()) return known->second.get();

  auto file = open_module_file(space, pid, module);
  if (!file) file = copy_module_from_memory(space, module);
  auto table = file ? std::make_unique<dwarf::UnwindTable>(std::move(*file)) : nullptr;
  return tables.emplace(key, std::move(table)).first->second.get();
}

const dwarf::UnwindRule* unwind_rule_at(const AddressSpace& space, int pid, uint64_t address) {
  if (cpu::place_in_signal_frame(cpu::program_counter) && is_in_signal_return(space, address)) {
    static const dwarf::UnwindRule rule = rule_for_signal_frame();
    return &rule;
  }
  const Module* module = space.module_at(address);
  dwarf::UnwindTable* table = module != nullptr ? unwind_table_of(space, pid, *module) : nullptr;
  return table != nullptr ? table->rule_at(address - module->image.bias) : nullptr;
}

}  // namespace rankstack::process
