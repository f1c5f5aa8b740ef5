#include "opal/render/crash_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "mca/record/module_kind.h"
#include "opal/analysis/call_path.h"
#include "opal/analysis/rank_ranges.h"
#include "opal/render/finding_text.h"
#include "opal/render/frame_text.h"
#include "opal/render/node_text.h"
#include "opal/render/value_text.h"
#include "util/safe/strings.h"

namespace rankstack::render {
namespace {

using record::ModuleKind;
using safe::Escaped;

std::string name_or_place(const record::Record& record, const record::Frame& frame) {
  std::string name = analysis::outer_function(record, frame);
  if (!name.empty()) return name;
  return frame.module ? std::string(safe::base_name(record.modules[*frame.module].path)) : "generated code";
}

// The application's innermost frame, and the library call that it is in.
std::string summarize(const record::Record& record, const record::Stack& stack) {
  const auto& frames = stack.frames;
  if (frames.empty()) return "with no stack";
  if (std::ranges::any_of(frames, &record::Frame::is_runtime)) {
    const std::vector<analysis::Step> path = analysis::call_path(record, stack, record::Fate::running);
    if (!path.empty()) return "in " + analysis::describe_innermost(path, 1);
  }
  const auto is_of = [&](ModuleKind kind) {
    return [&record, kind](const record::Frame& frame) { return record::kind_of(record, frame) == kind; };
  };
  const auto own = std::ranges::find_if(frames, is_of(ModuleKind::application));
  if (own == frames.end()) {
    const auto caller =
        std::ranges::find_if(frames, [&](const record::Frame& frame) { return frame.module != frames[0].module; });
    const bool is_mpi = std::ranges::any_of(frames, is_of(ModuleKind::mpi));
    const record::Frame& call = caller == frames.end() ? frames[0] : caller[-1];
    return fmt::format("in {}{}", name_or_place(record, call), is_mpi ? " (MPI progress)" : "");
  }

  dwarf::SourceFrame place = own->source.frames.empty() ? dwarf::SourceFrame() : own->source.frames.back();
  place.function = name_or_place(record, *own);
  place.column = 0;
  if (own == frames.begin()) return "in " + describe(place);
  return fmt::format("in {}, called from {}", name_or_place(record, own[-1]), describe(place));
}

void write_other_threads(Lines& lines, const record::Record& record, const record::Process& process) {
  constexpr size_t most_groups = 6;
  std::vector<std::pair<std::string, int>> groups;
  for (const record::Thread& thread : std::span(process.threads).subspan(1)) {
    std::string summary = summarize(record, record.stacks[thread.stack]);
    auto group = std::ranges::find(groups, summary, &std::pair<std::string, int>::first);
    if (group == groups.end()) group = groups.emplace(group, std::move(summary), 0);
    ++group->second;
  }
  std::ranges::sort(groups, {}, [](const auto& group) { return std::pair(-group.second, group.first); });

  int elsewhere = 0;
  for (size_t index = 0; index < groups.size(); ++index) {
    if (index < most_groups) {
      lines.line("Other threads: ", groups[index].second, ' ', Escaped{groups[index].first});
    } else {
      elsewhere += groups[index].second;
    }
  }
  if (elsewhere != 0) lines.line("Other threads: ", elsewhere, " elsewhere");
  if (process.uncaptured_threads != 0) lines.line("Other threads: ", process.uncaptured_threads, " not captured");
}

void write_alike(Lines& lines, const record::Record& record, std::span<const size_t> processes) {
  const record::Process& shown = record.processes[processes.front()];
  std::vector<int> ranks;
  bool has_one_address = true;
  for (const size_t index : processes) {
    ranks.push_back(record.processes[index].rank.value_or(0));
    has_one_address = has_one_address && record.processes[index].event.signal.address == shown.event.signal.address;
  }
  lines.line("Ranks ", analysis::format_ranges(ranks), " on this node failed with this stack",
             has_one_address ? "" : ", but not all at this address");
}

void write_modules(Lines& lines, const record::Record& record, const record::Stack& stack) {
  std::set<size_t> seen;
  for (const record::Frame& frame : stack.frames) {
    if (!frame.module || !seen.insert(*frame.module).second) continue;
    const record::Module& module = record.modules[*frame.module];
    lines.build_id(module.path, module.build_id);
    if (!module.problem.empty()) {
      lines.note(fmt::format("debug information is missing for {}: {}", module.path, module.problem));
    }
  }
}

}  // namespace

std::string crash_text(const record::Record& record, std::span<const size_t> processes) {
  const record::Process& process = record.processes[processes.front()];
  const record::Thread& thread = process.threads.front();
  const record::Stack& stack = record.stacks[thread.stack];
  return with_lines(process_prefix(record.host, process.pid).view(), [&](Lines& lines) {
    lines.header(
        {process.event, process.rank.value_or(-1), record.size.value_or(-1), process.is_child, thread.id, thread.name});
    if (processes.size() > 1) write_alike(lines, record, processes);
    if (!process.cause.empty()) lines.line("Cause: ", Escaped{process.cause});
    if (!process.remark.empty()) lines.line("Ending: ", Escaped{process.remark});
    for (const std::string& line : excerpt_lines(process.excerpt)) lines.line(Escaped{line});
    write_frames(lines, record, process, stack, Length::brief);
    write_other_threads(lines, record, process);
    write_bystanders(lines, record, 6, 1);
    write_calls(lines, record, 6);
    write_findings(lines, analysis::findings_of(record, processes), process.rank, 12);
    if (process.rank) lines.job(record.job);
    write_modules(lines, record, stack);
    for (const std::string& note : record.notes) lines.note(note);
    lines.footer();
  });
}

std::string stack_text(const record::Record& record, const record::Process& process) {
  return with_lines("", [&](Lines& lines) {
    write_frames(lines, record, process, record.stacks[process.threads.front().stack], Length::whole);
  });
}

}  // namespace rankstack::render
