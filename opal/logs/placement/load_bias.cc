#include "opal/logs/placement/load_bias.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "util/safe/cpu.h"

namespace rankstack::logs {

std::optional<bool> has_its_name(dwarf::Symbolizer& binary, const Placement& placement, uint64_t address) {
  const dwarf::Symbol* holder = binary.symbols().at(placement.role == Role::after_call ? address - 1 : address);
  if (placement.frame->name.empty() || holder == nullptr) return std::nullopt;
  return std::ranges::any_of(binary.symbols().at_page_offset(holder->start % 4096), [&](const dwarf::Symbol* alias) {
    return alias->start == holder->start && is_name_of(placement.frame->name, *alias);
  });
}

std::optional<uint64_t> infer_load_bias(dwarf::Symbolizer& binary, std::span<Placement* const> frames) {
  constexpr uint64_t page_size = 4096;
  constexpr uint64_t most_pages = 1 << 19;
  constexpr double allowed_chance = 0.05;
  const std::optional<dwarf::ElfFile>& file = binary.binary().file;
  if (!file || frames.empty()) return std::nullopt;
  const auto [code_start, code_end] = file->code_extent();
  const uint64_t first_page = code_start / page_size;
  const uint64_t pages = (code_end + page_size - 1) / page_size - first_page;
  if (pages > most_pages) return std::nullopt;

  const auto address_of = [](const Placement* placement) { return placement->frame->address.value_or(0); };
  std::optional<uint64_t> found;
  for (uint64_t page = first_page; page < first_page + pages; ++page) {
    const uint64_t bias = (address_of(frames[0]) / page_size - page) * page_size;
    const auto has_call = [&](const Placement* frame) {
      return is_possible(binary, address_of(frame) - bias, frame->role);
    };
    const auto has_name = [&](const Placement* frame) {
      return has_its_name(binary, *frame, address_of(frame) - bias) != false;
    };
    if (!std::ranges::all_of(frames, has_call) || !std::ranges::all_of(frames, has_name)) continue;
    if (found) return std::nullopt;
    found = bias;
  }
  if (!found) return std::nullopt;

  std::set<uint64_t> calls;
  std::set<uint64_t> names;
  for (const Placement* frame : frames) {
    const uint64_t address = address_of(frame) - *found;
    const bool is_call = frame->role == Role::after_call || frame->role == Role::inside_call;
    if (is_call && follows_call(binary, frame->role == Role::inside_call ? safe::cpu::undo_adjustment(address)
                                                                         : address) == true) {
      calls.insert(address);
    }
    if (has_its_name(binary, *frame, address) == true) names.insert(address);
  }
  // A name that fits leaves no choice of page.
  const double chances = names.empty() ? static_cast<double>(pages) : allowed_chance;
  return chances * std::pow(safe::cpu::share_of_return_addresses, calls.size()) <= allowed_chance ? found
                                                                                                  : std::nullopt;
}

}  // namespace rankstack::logs
