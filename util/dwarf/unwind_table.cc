#include "util/dwarf/unwind_table.h"

#include <dwarf.h>

#include <algorithm>
#include <cstdlib>

#include "util/dwarf/expression.h"

namespace rankstack::dwarf {

namespace cpu = safe::cpu;

bool UnwindRule::needs(int number) const {
  return std::ranges::any_of(frame_address, [&](const Dwarf_Op& operation) {
    return operation.atom == DW_OP_breg0 + number ||
           (operation.atom == DW_OP_bregx && operation.number == static_cast<Dwarf_Word>(number));
  });
}

std::optional<cpu::Registers> UnwindRule::caller(const cpu::Registers& registers, safe::ReadMemory read) const {
  const auto address = evaluate(frame_address, {registers, read});
  if (!address) return std::nullopt;

  cpu::Registers result = registers;
  result[cpu::stack_pointer] = *address;
  result[cpu::return_address_register] = 0;
  for (size_t number = 0; number < saved.size(); ++number) {
    if (saved[number].empty()) continue;
    const auto value = read_location(saved[number], {registers, read, address});
    if (!value && number == cpu::program_counter) return std::nullopt;
    result[number] = value.value_or(0);
  }
  if (!is_signal_return) result[cpu::program_counter] = cpu::without_signature(result[cpu::program_counter]);
  return result;
}

UnwindTable::UnwindTable(ElfFile file)
    : file_(std::move(file)), eh_frame_(dwarf_getcfi_elf(file_.elf()), dwarf_cfi_end) {}

const UnwindRule* UnwindTable::rule_at(uint64_t address) {
  const auto [known, is_new] = rules_.try_emplace(address);
  std::optional<UnwindRule>& rule = known->second;
  if (is_new) rule = decode(address);
  return rule ? &*rule : nullptr;
}

std::optional<UnwindRule> UnwindTable::decode(uint64_t address) {
  Dwarf_Frame* found = nullptr;
  if (dwarf_cfi_addrframe(eh_frame_.get(), address, &found) != 0) {
    // Code built with -fno-asynchronous-unwind-tables has its table among the debug sections.
    if (file_.section(".debug_frame") == nullptr) return std::nullopt;
    if (!debug_frame_) debug_frame_.reset(dwarf_begin_elf(file_.elf(), DWARF_C_READ, nullptr));
    if (dwarf_cfi_addrframe(dwarf_getcfi(debug_frame_.get()), address, &found) != 0) return std::nullopt;
  }
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found, std::free);

  UnwindRule rule;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  const int return_address = dwarf_frame_info(frame.get(), &rule.start, &rule.end, &rule.is_signal_return);
  if (return_address < 0 || dwarf_frame_cfa(frame.get(), &operations, &count) != 0) return std::nullopt;
  rule.frame_address.assign(operations, operations + count);

  const auto decode_column = [&](int column, UnwindRule::Expression& place) {
    std::array<Dwarf_Op, 3> storage{};
    if (dwarf_frame_register(frame.get(), column, storage.data(), &operations, &count) != 0) return false;
    place.assign(operations, operations + count);
    return true;
  };
  for (int number = 0; number < std::ssize(rule.saved); ++number) {
    // The call has overwritten the caller's own link register.
    if (number == return_address && number != cpu::program_counter) continue;
    if (!decode_column(number == cpu::program_counter ? return_address : number, rule.saved[number]))
      return std::nullopt;
    // libdw tells an unchanged register from a lost one by a null pointer.
    if (cpu::has_link_register && number == cpu::program_counter && operations == nullptr) {
      rule.saved[number] = {{.atom = DW_OP_regx, .number = static_cast<Dwarf_Word>(return_address)}};
    }
  }
  for (auto place = rule.saved_vectors.begin(); const int number : cpu::vectors_kept_by_callee) {
    if (!decode_column(number, *place++)) return std::nullopt;
  }
  return rule;
}

}  // namespace rankstack::dwarf
