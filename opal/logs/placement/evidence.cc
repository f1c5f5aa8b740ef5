#include "opal/logs/placement/evidence.h"

#include <gelf.h>

#include <cstring>
#include <set>

#include "util/dwarf/demangle.h"
#include "util/safe/cpu.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

constexpr uint64_t page_size = 4096;

template <class Code>
std::optional<Code> code_at(const dwarf::Symbolizer& binary, uint64_t address) {
  const std::optional<dwarf::ElfFile>& file = binary.binary().file;
  if (!file || file->header().e_machine != safe::cpu::elf_machine) return std::nullopt;
  for (const dwarf::Section& section : file->sections()) {
    const uint64_t offset = address - section.header->sh_addr;
    if ((section.header->sh_flags & SHF_EXECINSTR) == 0 || offset >= section.contents.size()) continue;
    Code code{};
    std::memcpy(&code, &section.contents[offset], std::min(sizeof code, section.contents.size() - offset));
    return code;
  }
  return std::nullopt;
}

// Printers differ in how they write parameters, and some add "()" to the name of a C function.
std::string_view without_parameters(std::string_view name) {
  for (size_t place = 0; (place = name.find('(', place)) != std::string_view::npos; ++place) {
    if (!name.substr(place).starts_with("(anonymous")) return name.substr(0, place);
  }
  return name;
}

}  // namespace

std::optional<bool> follows_call(const dwarf::Symbolizer& binary, uint64_t address) {
  const auto code = code_at<safe::cpu::CallSite>(binary, address - sizeof(safe::cpu::CallSite));
  return code ? std::optional(address % safe::cpu::instruction_alignment == 0 && safe::cpu::ends_with_call(*code))
              : std::nullopt;
}

bool is_signal_return(const dwarf::Symbolizer& binary, uint64_t address) {
  return code_at<std::remove_const_t<decltype(safe::cpu::signal_return_code)>>(binary, address) ==
         safe::cpu::signal_return_code;
}

bool is_name_of(std::string_view name, const dwarf::Symbol& symbol) {
  constexpr size_t cut_by_intel = 17;
  if (symbol.name() == name || (name.size() == cut_by_intel && symbol.name().starts_with(name))) return true;
  // glog leaves out template arguments.
  const auto stem = [](std::string_view whole) { return without_parameters(safe::first(whole, whole.find('<'))); };
  const std::string demangled = dwarf::demangle(symbol.name());
  const std::string_view own = stem(demangled);
  // The name of a template starts with its return type.
  return !dwarf::is_mangled(name) && !stem(name).empty() &&
         (own == stem(name) || own.ends_with(" " + std::string(stem(name))));
}

bool has_symbol_named(dwarf::Symbolizer& binary, std::string_view name) {
  // Few symbols have its last part, and only those are demangled.
  std::string_view last = without_parameters(safe::first(name, name.find('<')));
  last = safe::skip(last, last.find_last_of(": ") + 1);
  return !last.empty() && std::ranges::any_of(binary.symbols().all(), [&](const dwarf::Symbol& symbol) {
    return symbol.name().find(last) != std::string_view::npos && is_name_of(name, symbol);
  });
}

std::optional<uint64_t> place_by_symbol(dwarf::Symbolizer& binary, const LogFrame& frame) {
  const uint64_t offset = frame.offset.value_or(0);
  std::optional<uint64_t> place;
  for (const dwarf::Symbol* symbol :
       binary.symbols().at_page_offset((frame.address.value_or(0) - offset) % page_size)) {
    // A return address may lie just past a function that never returns.
    if ((offset > symbol->size && symbol->size != 0) || place == symbol->start + offset ||
        !is_name_of(frame.symbol, *symbol)) {
      continue;
    }
    if (place) return std::nullopt;
    place = symbol->start + offset;
  }
  return place;
}

std::optional<uint64_t> place_by_mapping(const dwarf::Symbolizer& binary, const LogFrame& frame) {
  const std::optional<dwarf::ElfFile>& file = binary.binary().file;
  const uint64_t into_mapping = frame.address.value_or(0) - frame.mapping_start.value_or(0);
  GElf_Phdr segment{};
  for (int index = 0; file && gelf_getphdr(file->elf(), index, &segment) != nullptr; ++index) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    // The log does not say what pages its kernel had.
    std::set<uint64_t> places;
    for (const uint64_t page : safe::cpu::page_sizes) {
      const uint64_t lead = segment.p_vaddr % page;
      if ((lead + segment.p_memsz + page - 1) / page * page != frame.mapping_size) continue;
      if (!frame.file_offset || frame.file_offset == segment.p_offset - lead + into_mapping) {
        places.insert(segment.p_vaddr - lead + into_mapping);
      }
    }
    if (places.size() == 1) return *places.begin();
  }
  return std::nullopt;
}

bool is_possible(dwarf::Symbolizer& binary, uint64_t address, Role role) {
  const std::optional<dwarf::ElfFile>& file = binary.binary().file;
  if (!file) return true;
  if (!file->is_code(address) && !file->is_code(address - 1)) return false;
  if (role != Role::after_call && role != Role::inside_call) return true;
  const uint64_t after = role == Role::inside_call ? safe::cpu::undo_adjustment(address) : address;
  // libc has two return addresses that no call made: the trampoline, and the bottom of a fiber.
  return follows_call(binary, after) != false || is_signal_return(binary, after) ||
         (after % 16 == 0 && safe::base_name(file->path()).starts_with("libc."));
}

}  // namespace rankstack::logs
