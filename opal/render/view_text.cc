// The job view for a terminal.
#include <fmt/format.h>

#include "opal/analysis/call_tree.h"
#include "opal/analysis/rank_ranges.h"
#include "opal/render/call_text.h"
#include "opal/render/failure_text.h"
#include "opal/render/finding_text.h"
#include "opal/render/view_formats.h"

namespace rankstack::render {
namespace {

using analysis::Branch;
using analysis::JobView;

// Parameters of the terminal's "select graphic rendition".
constexpr std::string_view plain;
constexpr std::string_view bold = "1";
constexpr std::string_view faint = "2";
constexpr std::string_view alarming = "1;31";

class Page {
 public:
  Page(const JobView& view, bool has_colour) : view_(view), has_colour_(has_colour) {}

  std::string write() {
    const analysis::Verdict& verdict = view_.verdict;
    line("", fmt::format("Verdict: {}. {}", verdict.kind, verdict.summary),
         verdict.kind == "running" ? bold : alarming);
    for (const std::string& fault : finding_lines(view_.nodes, true, 8)) line("", fault, alarming);
    // Where they are the answer, they come first.
    const bool is_hang = std::ranges::count(std::span(analysis::Hang::kind_names).subspan(1), verdict.kind) != 0;
    if (is_hang) write_calls();
    const std::vector<std::string> failure = failure_lines(view_);
    if (!failure.empty()) text_ += '\n';
    for (const std::string& each : failure) line("", each, each.starts_with("  >") ? bold : plain);
    text_ += '\n';
    line("", describe_job(view_), plain);
    write_branches(analysis::make_tree(view_.groups), "", view_.unit());
    for (const std::string& missing : describe_missing(view_)) line("", missing, plain);
    if (!is_hang && !view_.calls.empty()) {
      text_ += "\nMPI calls\n";
      write_calls();
    }
    write_other_threads();
    const std::vector<std::string> findings = finding_lines(view_.nodes, false, 16);
    if (!findings.empty()) text_ += "\nProbes\n";
    for (const std::string& finding : findings) line("  ", finding, plain);
    if (!view_.notes.empty()) text_ += '\n';
    for (const std::string& note : view_.notes) line("Note: ", note, plain);
    return std::move(text_);
  }

 private:
  void line(std::string_view lead, std::string_view content, std::string_view style) {
    const bool is_styled = has_colour_ && !style.empty();
    text_.append(lead)
        .append(is_styled ? fmt::format("\033[{}m", style) : "")
        .append(escaped(content))
        .append(is_styled ? "\033[0m\n" : "\n");
  }

  void write_calls() {
    // All of a small job, and a sample of a large one.
    constexpr size_t most_in_full = 32;
    for (const std::string& call : call_lines(view_.calls, view_.calls.size() <= most_in_full ? most_in_full : 12))
      line("", call, plain);
    if (!view_.verdict.cycle.empty()) line("Cycle: ", describe_cycle(view_.verdict.cycle), plain);
  }

  // Every rank has threads of MPI, which are worth a tree only beside others.
  void write_other_threads() {
    const std::vector<analysis::Group>& groups = view_.other_threads;
    if (groups.empty()) return;
    if (groups.size() == 1 && groups[0].path.size() == 1 &&
        view_.steps[groups[0].path[0]].function == analysis::mpi_thread_step) {
      text_ += fmt::format("\nOther threads: {} of MPI's own\n", groups[0].count);
    } else {
      text_ += "\nOther threads\n";
      write_branches(analysis::make_tree(groups), "", "thread");
    }
  }

  void write_branches(const std::vector<Branch>& branches, const std::string& indent, std::string_view unit) {
    for (const Branch& branch : branches) {
      const bool is_last = &branch == &branches.back();
      const std::string inner = indent + (is_last ? "   " : "|  ");
      line(indent + (is_last ? "`- " : "+- "), analysis::name_members(branch, unit),
           branch.has_cause ? alarming : bold);
      if (branch.lacks_callers && !branch.steps.empty()) line(inner, "...", faint);
      for (const uint32_t index : branch.steps) {
        const analysis::Step& step = view_.steps[index];
        line(inner, analysis::describe(step), step.is_library ? faint : plain);
      }
      write_branches(branch.forks, inner, unit);
      if (branch.group == nullptr) continue;
      if (branch.steps.empty() && branch.group->state.empty() && !branch.group->path.empty())
        line(inner, "(here)", faint);
      if (!branch.group->state.empty()) line(inner, "=> " + branch.group->state, branch.has_cause ? alarming : bold);
      if (!branch.group->incomplete.empty()) line(inner, "(incomplete: " + branch.group->incomplete + ")", faint);
    }
  }

  const JobView& view_;
  bool has_colour_;
  std::string text_;
};

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  safe::append_escaped(text, [&](std::string_view piece) { result += piece; });
  return result;
}

std::string describe_job(const JobView& view) {
  if (view.are_threads_warps) return "GPU core dump " + view.job;
  std::vector<std::string> facts;
  if (view.size && !view.are_groups_of_threads)
    facts.push_back(fmt::format("{} rank{}", *view.size, *view.size == 1 ? "" : "s"));
  if (view.hosts.size() > 3) facts.push_back(fmt::format("seen on {} nodes", view.hosts.size()));
  if (view.hosts.size() <= 3 && !view.hosts.empty())
    facts.push_back(fmt::format("seen on {}", fmt::join(view.hosts, ", ")));
  return fmt::format("Job {}{}{}", view.job, facts.empty() ? "" : ": ", fmt::join(facts, ", "));
}

std::vector<std::string> describe_missing(const JobView& view) {
  std::vector<std::string> lines;
  if (!view.killed.empty())
    lines.push_back("Not captured, since the launcher left no time: " + analysis::name_ranks(view.killed));
  if (!view.unheard.empty()) lines.push_back("Not captured, and in no record: " + analysis::name_ranks(view.unheard));
  return lines;
}

std::string view_as_text(const JobView& view) { return Page(view, false).write(); }
std::string view_in_colour(const JobView& view) { return Page(view, true).write(); }

}  // namespace rankstack::render
