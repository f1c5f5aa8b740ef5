#include "opal/analysis/call_path.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "mca/record/module_kind.h"
#include "util/dwarf/demangle.h"
#include "util/safe/strings.h"

namespace rankstack::analysis {
namespace {

using record::ModuleKind;

struct Frame {
  const record::Frame* recorded;
  ModuleKind kind;
  std::string_view module;
  std::string function;
  bool is_interpreted = false;  // it stands for the frames that the recorded one runs
};

// "MPI_Comm_rank" for PMPI_Comm_rank, mpi_comm_rank_f08_, ompi_comm_rank_f and their like; else empty.
std::string mpi_call_of(std::string_view name) {
  if (name == "ompi_mpi_init" || name == "ompi_mpi_finalize") name.remove_prefix(5);
  const bool is_binding = name.ends_with("_f") && safe::take_prefix(name, "ompi_");
  if (!is_binding && !safe::take_prefix(name, "pmpi_") && !safe::take_prefix(name, "mpi_")) return {};
  std::string call(safe::first(name, name.find_last_not_of('_') + 1));
  std::ranges::transform(call, call.begin(), safe::to_lower);
  for (const std::string_view suffix : {"_f", "_f08", "_f08ts"}) {
    if (call.ends_with(suffix)) call.resize(call.size() - suffix.size());
  }
  if (call.empty() || call[0] < 'a' || call[0] > 'z') return {};
  call[0] = static_cast<char>(call[0] - 'a' + 'A');
  return "MPI_" + call;
}

bool is_start(const Frame& frame) {
  constexpr std::array<std::string_view, 7> names{
      "_start", "__libc_start_main",     "__libc_start_call_main", "start_thread", "clone",
      "clone3", "__libc_start_main_impl"};
  return std::ranges::count(names, frame.function) != 0 || frame.module.starts_with("libc.") ||
         frame.module.starts_with("libc-") || frame.module.starts_with("libpthread") ||
         frame.module.starts_with("libstdc++");
}

// Outermost first, from the thread's own first function.
std::vector<Frame> frames_of(const record::Record& record, const record::Stack& stack, bool is_crash) {
  std::vector<Frame> frames;
  const record::Frame* first_folded =
      stack.frames.data() + (is_crash && !stack.frames.empty() ? record::end_of_runtime_failure(record, stack) : 0);
  for (const record::Frame& recorded : stack.frames | std::views::reverse) {
    if (!recorded.interpreted.empty()) frames.push_back({&recorded, ModuleKind::application, {}, {}, true});
    if (recorded.is_runtime && &recorded >= first_folded) continue;
    Frame frame{&recorded, recorded.is_runtime ? ModuleKind::runtime : record::kind_of(record, recorded),
                recorded.module ? safe::base_name(record.modules[*recorded.module].path) : "",
                outer_function(record, recorded)};
    const bool is_agent = frame.module.starts_with("librankstack");
    if (is_agent && frame.function.starts_with("interposed_")) frame.function.erase(0, frame.function.find('_') + 1);
    // MPI may be linked into the program, and a log may name no modules.
    if (frame.function.starts_with("PMPI_") ||
        (frame.function.starts_with("MPI_") && (is_agent || frame.module.empty()))) {
      frame.kind = ModuleKind::mpi;
    } else if (is_agent) {
      continue;
    }
    frames.push_back(std::move(frame));
  }
  // In a stripped program _start has no name, and is known by what it calls.
  const bool has_nameless_start = stack.stopped.empty() && frames.size() > 2 && frames[0].function.empty() &&
                                  !frames[0].is_interpreted && frames[1].function.starts_with("__libc_start");
  auto first = std::find_if_not(frames.begin() + (has_nameless_start ? 1 : 0), frames.end(), is_start);
  if (first == frames.end() && !frames.empty()) {
    const bool has_returned = std::ranges::count(frames, "exit", &Frame::function) != 0;
    if (has_returned) frames.back().function = "(main has returned)";
    --first;
  }
  frames.erase(frames.begin(), first);
  return frames;
}

// Up to the call of MPI, or up to and with the call of a runtime.
size_t count_shown(std::span<const Frame> frames, record::Fate fate) {
  if (fate == record::Fate::crash) return frames.size();
  size_t own = frames.size();
  while (own != 0 && frames[own - 1].kind != ModuleKind::application) --own;
  const auto searched = frames.subspan(record::is_own_doing(fate) ? own : 0);
  const auto mpi = std::ranges::find(searched, ModuleKind::mpi, &Frame::kind);
  return mpi != searched.end() ? mpi - frames.begin() : std::min(own + 1, frames.size());
}

Step mpi_step(std::span<const Frame> frames, bool is_whole_thread) {
  constexpr size_t deepest_binding = 3;
  for (const Frame& frame : frames.first(std::min(frames.size(), deepest_binding))) {
    if (std::string call = mpi_call_of(frame.function); !call.empty()) return {.function = call, .is_library = true};
  }
  // The call's own frame is missing if it ended in a jump.
  const std::string& inner = frames[0].function;
  return {.function = is_whole_thread ? mpi_thread_step : "MPI" + (inner.empty() ? "" : " (" + inner + ")"),
          .is_library = true};
}

// How deep a recursion has gone must not split a group.
Step gap_step(uint32_t cycle) {
  return {.function = cycle != 0 ? "... (recursion)" : "... (frames left out)", .is_library = true};
}

void add_interpreted_steps(const record::Frame& recorded, std::vector<Step>& path) {
  for (const auto& [source, left_out, cycle] : recorded.interpreted | std::views::reverse) {
    if (left_out != 0) path.push_back(gap_step(cycle));
    path.push_back({source.function, source.line != 0 ? source.file : "", source.line});
  }
}

void add_steps(const Frame& frame, bool is_crash, std::vector<Step>& path) {
  const record::Frame& recorded = *frame.recorded;
  if (recorded.is_signal_return) return path.push_back({.function = "<signal handler called>", .is_library = true});
  std::string name = !frame.function.empty() ? frame.function : "??";
  if (name.starts_with("PMPI_")) name.erase(0, 1);
  if (frame.kind != ModuleKind::application) {
    // Without the compiler's suffix for a copy, such as ".constprop.0".
    return path.push_back({.function = name.substr(0, name.find('.')),
                           .site = std::string(frame.function.empty() ? frame.module : ""),
                           .is_library = true,
                           .is_interpreter = recorded.is_runtime});
  }
  for (const dwarf::SourceFrame& source : recorded.source.frames | std::views::reverse) {
    path.push_back(
        {source.function.empty() ? "??" : source.function, source.line != 0 ? source.file : "", source.line});
  }
  if (recorded.source.frames.empty()) path.push_back({.function = name});
  if (path.back().line != 0 || frame.module.empty()) return;
  // The instruction that a thread happens to be at says nothing.
  const bool has_site = recorded.offset != 0 && (is_crash || !recorded.is_exact);
  path.back().site = has_site ? fmt::format("{}+{:#x}", frame.module, recorded.offset) : std::string(frame.module);
}

// The call that the program made says most, unless it only went into its interpreter, on the way to other code.
const Step& name_library_call(std::span<const Step> inner) {
  return inner.front().is_interpreter ? inner.back() : inner.front();
}

// What tells a reader more than `last`, among the steps that led to it; or null.
const Step* find_landmark(std::span<const Step> outer, const Step& last) {
  if (last.line != 0) return nullptr;
  if (const Step* with_line = innermost_with_line(outer)) return with_line;
  if (last.function != "??") return nullptr;
  const auto backwards = outer | std::views::reverse;
  const auto named =
      std::ranges::find_if(backwards, [](const Step& step) { return is_users_own(step) && step.function != "??"; });
  return named != backwards.end() ? &*named : nullptr;
}

}  // namespace

std::string outer_function(const record::Record& record, const record::Frame& frame) {
  const dwarf::SourceLocation& source = frame.source;
  if (source.frames.empty() || source.frames.back().function.empty()) return source.symbol;
  // glibc's debug information has private names, such as __GI_abort, for what it exports as abort.
  const bool prefers_symbol = record::kind_of(record, frame) == ModuleKind::runtime && !source.symbol.empty() &&
                              source.symbol.find('.') == std::string::npos;
  return prefers_symbol ? source.symbol : source.frames.back().function;
}

std::vector<Step> call_path(const record::Record& record, const record::Stack& stack, record::Fate fate) {
  const std::vector<Frame> frames = frames_of(record, stack, fate == record::Fate::crash);
  const size_t shown = count_shown(frames, fate);
  std::vector<Step> path;
  for (size_t index = 0; index < shown; ++index) {
    const record::Frame& frame = *frames[index].recorded;
    if (frames[index].is_interpreted) {
      add_interpreted_steps(frame, path);
      continue;
    }
    if (index != 0 && frame.left_out != 0) path.push_back(gap_step(frame.cycle));
    add_steps(frames[index], fate == record::Fate::crash, path);
  }
  if (shown < frames.size() && frames[shown].kind == ModuleKind::mpi) {
    const bool is_whole_thread = stack.stopped.empty() && std::ranges::all_of(path, &Step::is_library);
    if (is_whole_thread) path.clear();
    path.push_back(mpi_step(std::span(frames).subspan(shown), is_whole_thread));
  }
  // Only a log has stacks that are not yet folded.
  constexpr ptrdiff_t most_steps = 1000;
  if (std::ssize(path) > most_steps) {
    *(path.erase(path.begin() + most_steps / 2, path.end() - most_steps / 2) - 1) = gap_step(0);
  }
  return path;
}

bool is_users_own(const Step& step) { return !step.is_library && !record::is_system_header(step.file); }

std::string shortened(const std::string& name) {
  constexpr size_t longest = 240;
  return name.size() <= longest ? name : name.substr(0, longest - 3) + "...";
}

std::string describe(const Step& step) {
  constexpr size_t longest_whole = 100;
  const std::string name =
      step.function.size() > longest_whole ? shortened(dwarf::abridge(step.function)) : step.function;
  if (step.line != 0) return fmt::format("{} at {}:{}", name, step.file, step.line);
  return step.site.empty() ? name : fmt::format("{} ({})", name, step.site);
}

const Step* innermost_with_line(std::span<const Step> path) {
  const auto backwards = path | std::views::reverse;
  const auto found =
      std::ranges::find_if(backwards, [](const Step& step) { return is_users_own(step) && step.line != 0; });
  return found != backwards.end() ? &*found : nullptr;
}

std::string describe_innermost(std::span<const Step> path, size_t callers) {
  auto own = path.end();
  while (own != path.begin() && own[-1].is_library) --own;
  std::vector<std::string> parts;
  if (own != path.end()) parts.push_back(describe(name_library_call({own, path.end()})));
  for (; own != path.begin() && callers != 0; --own) {
    parts.push_back(describe(own[-1]));
    if (is_users_own(own[-1])) --callers;
  }
  std::string text = fmt::format("{}", fmt::join(parts, ", called from "));
  if (const Step* landmark = own != path.end() ? find_landmark({path.begin(), own}, *own) : nullptr)
    text += (landmark == &own[-1] ? ", called from " : ", under ") + describe(*landmark);
  return text;
}

}  // namespace rankstack::analysis
