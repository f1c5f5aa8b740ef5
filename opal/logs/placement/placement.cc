#include "opal/logs/placement/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "opal/logs/placement/load_bias.h"
#include "opal/logs/placement/roles.h"

namespace rankstack::logs {
namespace {

using Group = std::vector<Placement*>;

bool is_fixed_in_place(const dwarf::Symbolizer& binary) {
  const std::optional<dwarf::ElfFile>& file = binary.binary().file;
  return file && file->header().e_type == ET_EXEC;
}

uint64_t absolute(const Placement* placement) { return placement->frame->address.value_or(0); }

// Where Linux puts the code of a program, and so not that of its libraries.
bool is_in_program(const dwarf::Symbolizer& program, uint64_t address) {
  const std::optional<dwarf::ElfFile>& file = program.binary().file;
  if (file && is_fixed_in_place(program)) return address >= file->code_extent().first && address < 1ULL << 31;
  return address >= 0x5500'0000'0000 && address < 0x6800'0000'0000;
}

bool needs_bias(const dwarf::Symbolizer& binary, const LogFrame& frame) {
  return !frame.offset && !frame.mapping_start && !is_fixed_in_place(binary);
}

// Nothing if the binary contradicts the frame.
std::optional<uint64_t> place_directly(dwarf::Symbolizer& binary, const LogFrame& frame) {
  if (frame.mapping_start) return place_by_mapping(binary, frame);
  if (!is_fixed_in_place(binary) || !frame.address) {
    return frame.symbol.empty() ? frame.offset : place_by_symbol(binary, frame);
  }
  return frame.symbol.empty() || place_by_symbol(binary, frame) == frame.address ? frame.address : std::nullopt;
}

// Frames of different processes differ in their stream, or else lie further apart than the binary is long.
std::vector<Group> split_by_process(Group frames, const dwarf::Symbolizer& binary) {
  const std::optional<dwarf::ElfFile>& file = binary.binary().file;
  const uint64_t length = file ? file->code_extent().second : 0;
  std::ranges::sort(
      frames, {}, [](const Placement* one) { return std::pair(std::string_view(one->frame->stream), absolute(one)); });
  std::vector<Group> processes;
  for (Placement* next : frames) {
    const Placement* first = processes.empty() ? nullptr : processes.back().front();
    if (first == nullptr || first->frame->stream != next->frame->stream || absolute(next) - absolute(first) >= length) {
      processes.emplace_back();
    }
    processes.back().push_back(next);
  }
  return processes;
}

// For frames with nothing but an address: by the other frames of their process, or else by inference. Returns false
// if one contradicts the bias that the others give.
bool place_by_bias(dwarf::Symbolizer& binary, const Group& group) {
  Group with_address = group;
  std::erase_if(with_address, [](const Placement* one) { return !one->frame->address; });
  for (const Group& process : split_by_process(with_address, binary)) {
    const auto known = std::ranges::find(process, &binary, &Placement::binary);
    const auto bias = known != process.end() ? absolute(*known) - (*known)->address : infer_load_bias(binary, process);
    for (Placement* one : process) {
      if (one->binary != nullptr) continue;
      if (bias && is_possible(binary, absolute(one) - *bias, one->role)) {
        *one = {one->frame, one->role, &binary, absolute(one) - *bias, {}};
      } else if (known != process.end()) {
        return false;
      } else {
        one->problem = fmt::format(
            "the log has only absolute addresses, and no one place in {} fits them; it may have been rebuilt",
            binary.binary().path);
      }
    }
  }
  return true;
}

std::string mismatch(const dwarf::Symbolizer& binary) {
  if (const auto& file = binary.binary().file; file && file->is_cut_short()) return binary.problem();
  return fmt::format(
      "{} does not match the log, so it has been rebuilt or is of another machine; name the one that ran with --exe "
      "FILE or --search FOLDER",
      binary.binary().path);
}

}  // namespace

bool Placer::try_binary(dwarf::Symbolizer& binary, const Group& group) {
  const bool is_proven = !group.front()->frame->build_id.empty();
  bool fits = true;
  std::vector<std::pair<const dwarf::Symbolizer*, uint64_t>> loads;
  for (Placement* one : group) {
    if (needs_bias(binary, *one->frame)) continue;
    const auto address = place_directly(binary, *one->frame);
    if (address && one->frame->address && !is_fixed_in_place(binary)) {
      loads.emplace_back(&binary, absolute(one) - *address);
    }
    fits = fits && address && (is_proven || is_possible(binary, *address, one->role));
    // UCX with BFD gives an offset and a name, but no module.
    if (address && !one->frame->address && one->frame->module.empty()) {
      fits = fits && has_its_name(binary, *one, *address) == true;
    }
    if (address) *one = {one->frame, one->role, &binary, *address, {}};
  }
  fits = fits && (std::ranges::count(group, nullptr, &Placement::binary) == 0 || place_by_bias(binary, group));
  if (!fits && contradicted_.size() < 1 << 16) contradicted_.insert(loads.begin(), loads.end());
  if (fits &&
      (is_proven || std::ranges::none_of(loads, [&](const auto& load) { return contradicted_.contains(load); }))) {
    return true;
  }
  const std::string problem = mismatch(binary);
  for (Placement* one : group) *one = {one->frame, one->role, nullptr, 0, problem};
  return false;
}

void Placer::place_named(const Group& group) {
  const LogFrame& frame = *group.front()->frame;
  const BinaryFinder::Found& found = finder_.find(frame.module, frame.build_id);
  for (Placement* one : group) {
    one->problem = frame.module != "<unknown module>" ? found.problem
                                                      : "the library had been unloaded before the report, so the log "
                                                        "cannot say which it was; run again without dlclose";
  }
  // A log may have other programs than that of --exe, and a lone faulting frame would fit any.
  const bool has_evidence = std::ranges::any_of(group, [](const Placement* one) {
    return one->role == Role::after_call || one->role == Role::inside_call || !one->frame->symbol.empty();
  });
  for (dwarf::Symbolizer* binary : found.renamed) {
    if (has_evidence && try_binary(*binary, group)) return;
  }
  for (dwarf::Symbolizer* binary : found.binaries) {
    if (try_binary(*binary, group)) return;
  }
}

void Placer::place_unnamed(const Group& group, std::span<const Placement> all) {
  // A symbol can be looked for in the libraries that other frames name, too.
  std::vector<dwarf::Symbolizer*> binaries = finder_.programs();
  for (const Placement& other : all) {
    if (other.binary != nullptr && std::ranges::count(binaries, other.binary) == 0) binaries.push_back(other.binary);
  }
  for (Placement* one : group) {
    one->problem = finder_.programs().empty() ? "the log does not say in which file; name the program with --exe FILE"
                                              : "the log does not say in which file, and they are not in --exe";
  }

  for (dwarf::Symbolizer* binary : binaries) {
    const bool is_program =
        std::ranges::count(finder_.programs(), binary) != 0 && !is_shared_library(binary->binary().path);
    const auto belongs = [&](const Placement* one) {
      const LogFrame& frame = *one->frame;
      if (one->binary != nullptr) return false;
      if (!frame.address) return frame.line == 0 && has_symbol_named(*binary, frame.name);
      return is_program ? is_in_program(*binary, *frame.address)
                        : !frame.symbol.empty() && place_by_symbol(*binary, frame);
    };
    Group inside;
    std::ranges::copy_if(group, std::back_inserter(inside), belongs);
    if (!inside.empty()) try_binary(*binary, inside);
  }
}

std::vector<Placement> Placer::place(std::span<const LogFrame> frames) {
  const std::vector<Role> roles = find_roles(frames, finder_);
  std::vector<Placement> placements(frames.size());
  std::map<std::pair<std::string_view, std::string_view>, Group> named;
  Group unnamed;
  for (size_t index = 0; index < frames.size(); ++index) {
    const LogFrame& frame = frames[index];
    placements[index] = {&frame, roles[index]};
    // Some printers end a stack with 0 or -1.
    if (frame.address == 0 || frame.address == UINT64_MAX) continue;
    (frame.module.empty() ? unnamed : named[{frame.module, frame.build_id}]).push_back(&placements[index]);
  }
  for (const auto& [key, group] : named) place_named(group);
  if (!unnamed.empty()) place_unnamed(unnamed, placements);
  return placements;
}

}  // namespace rankstack::logs
