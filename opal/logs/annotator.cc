#include "opal/logs/annotator.h"

#include <fmt/format.h>

#include <algorithm>

#include "opal/logs/frames/stack_order.h"
#include "opal/render/frame_text.h"
#include "util/safe/cpu.h"

namespace rankstack::logs {
namespace {

constexpr size_t most_problems = 200;

// Where the frame's line is looked up: at one address, or at two of which it is not known which.
std::pair<uint64_t, uint64_t> lookup_addresses(const Placement& placement, const std::map<uint64_t, Role>& certain) {
  const uint64_t address = placement.address;
  Role role = placement.role;
  if (const auto known = certain.find(address); role == Role::either && known != certain.end()) role = known->second;
  if (role == Role::exact || role == Role::inside_call) return {address, address};
  if (role != Role::after_call && follows_call(*placement.binary, address) == false) return {address, address};
  return {role == Role::either ? address : address - 1, address - 1};
}

bool have_same_lines(const dwarf::SourceLocation& left, const dwarf::SourceLocation& right) {
  return left.symbol == right.symbol &&
         std::ranges::equal(left.frames, right.frames, [](const auto& one, const auto& other) {
           return one.file == other.file && one.line == other.line;
         });
}

std::string why_no_line(const dwarf::Symbolizer& binary) {
  if (std::string problem = binary.problem(); !problem.empty()) return problem;
  if (binary.has_debug_info()) return "its debug information has no line for them";
  const std::string& build_id = binary.binary().build_id;
  return fmt::format("no debug information{}; build it with -g, install its debug package, or set DEBUGINFOD_URLS",
                     build_id.empty() ? "" : " for build ID " + build_id);
}

}  // namespace

void Annotator::note(const LogFrame& frame, const std::string& problem) {
  if (problem.empty()) return;
  const std::pair key(frame.module, problem);
  if (problems_.size() < most_problems || problems_.contains(key)) {
    ++problems_[key];
  } else {
    has_more_problems_ = true;
  }
}

void Annotator::annotate_in(dwarf::Symbolizer& binary, std::span<const Placement> placements,
                            std::span<const size_t> wanted, std::span<const Annotated> existing,
                            std::span<Annotation> annotations) {
  std::map<uint64_t, Role> certain;
  for (const size_t index : wanted) {
    const Placement& placement = placements[index];
    if (placement.role == Role::exact || placement.role == Role::after_call) {
      certain[placement.address] = placement.role;
    }
  }
  std::vector<uint64_t> addresses;
  for (const size_t index : wanted) {
    const auto [first, second] = lookup_addresses(placements[index], certain);
    addresses.insert(addresses.end(), {first, second});
  }
  std::ranges::sort(addresses);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  const std::vector<dwarf::SourceLocation> locations = binary.locate(addresses);
  const auto location_at = [&](uint64_t address) -> const auto& {
    return locations[std::ranges::lower_bound(addresses, address) - addresses.begin()];
  };

  for (const size_t index : wanted) {
    const Placement& placement = placements[index];
    const auto [first, second] = lookup_addresses(placement, certain);
    const dwarf::SourceLocation& location = location_at(second);
    std::vector<std::string>& lines = annotations[index].lines;
    if (is_signal_return(binary, placement.frame->rule == AddressRule::adjusted
                                     ? safe::cpu::undo_adjustment(placement.address)
                                     : placement.address)) {
      lines = {render::signal_return_line};
    } else if (!have_same_lines(location_at(first), location)) {
      note(*placement.frame, "the log does not show whether they faulted or made a call, which gives different lines");
    } else {
      const bool has_line = !location.frames.empty();
      if (has_line || existing[index] == Annotated::nothing) lines = render::source_lines(location, placement.address);
      // Code such as _start has only a symbol, even in a program that was built with -g.
      const bool is_whole = has_line || (binary.has_debug_info() && !location.symbol.empty());
      note(*placement.frame, is_whole ? binary.problem() : why_no_line(binary));
    }
  }
}

std::vector<Annotation> Annotator::annotate(std::vector<LogFrame> frames, std::span<const Annotated> existing) {
  settle_labels(frames);
  const std::vector<Placement> placements = placer_.place(frames);
  std::vector<Annotation> annotations(frames.size());
  std::map<dwarf::Symbolizer*, std::vector<size_t>> wanted;
  for (size_t index = 0; index < frames.size(); ++index) {
    annotations[index].prefix = frames[index].prefix;
    if (existing[index] == Annotated::lines || frames[index].line != 0) continue;
    if (placements[index].binary != nullptr) wanted[placements[index].binary].push_back(index);
    note(frames[index], placements[index].problem);
  }
  for (const auto& [binary, indexes] : wanted) annotate_in(*binary, placements, indexes, existing, annotations);
  return annotations;
}

std::vector<std::string> Annotator::problems() const {
  std::vector<std::string> messages;
  for (const auto& [key, count] : problems_) {
    const auto& [module, cause] = key;
    messages.push_back(
        fmt::format("{} frame{}{}{}: {}", count, count == 1 ? "" : "s", module.empty() ? "" : " in ", module, cause));
  }
  if (has_more_problems_) messages.emplace_back("frames in more modules could not be resolved either");
  return messages;
}

}  // namespace rankstack::logs
