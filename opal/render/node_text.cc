#include "opal/render/node_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "opal/analysis/hang/job_hang.h"
#include "opal/analysis/rank_ranges.h"
#include "opal/analysis/verdict_text.h"
#include "opal/render/call_text.h"
#include "opal/render/finding_text.h"
#include "opal/render/frame_text.h"

namespace rankstack::render {
namespace {

using record::Fate;
using safe::Escaped;

// Processes by what is said of them.
class Sayings {
 public:
  void add(const record::Process& process, const std::string& text) { processes_[text].push_back(&process); }

  // The odd ones come first. The last line may have to stand for several.
  void write(Lines& lines, size_t most_lines, const char* separator, const char* rest) const {
    std::vector<std::pair<std::string, Processes>> sorted(processes_.begin(), processes_.end());
    std::ranges::sort(sorted, {},
                      [](const auto& entry) { return std::pair(entry.second.size(), entry.second[0]->rank); });
    if (sorted.size() > most_lines) {
      // The largest group is never among those.
      const auto first = sorted.begin() + static_cast<ptrdiff_t>(most_lines) - 2;
      first->first = rest;
      for (auto next = first + 1; next != sorted.end() - 1; ++next)
        first->second.insert(first->second.end(), next->second.begin(), next->second.end());
      sorted.erase(first + 1, sorted.end() - 1);
    }
    for (const auto& [text, processes] : sorted) lines.line(name(processes), separator, Escaped{text});
  }

 private:
  using Processes = std::vector<const record::Process*>;

  static std::string name(const Processes& processes) {
    if (!processes[0]->rank) return fmt::format("Process {}", processes[0]->pid);
    std::vector<int> ranks;
    for (const record::Process* process : processes) ranks.push_back(process->rank.value_or(0));
    return fmt::format("{} {}", ranks.size() == 1 ? "Rank" : "Ranks", analysis::format_ranges(ranks));
  }

  std::map<std::string, Processes> processes_;
};

std::string whereabouts(const record::Record& record, const record::Process& process, size_t callers) {
  std::vector<analysis::Step> path;
  if (!process.threads.empty())
    path = analysis::call_path(record, record.stacks[process.threads[0].stack], Fate::running);
  const Fate fate = process.event.fate;
  if (path.empty())
    return fate == Fate::finished ? "(finished)" : fmt::format("(not captured: {})", record::name_of(fate));
  const bool is_notable = fate == Fate::stopped || fate == Fate::unresponsive;
  return (is_notable ? fmt::format("({}) ", record::name_of(fate)) : "") + analysis::describe_innermost(path, callers);
}

void write_rows(Lines& lines, std::span<const analysis::CallRow> rows, size_t most_lines) {
  for (const std::string& line : call_lines(rows, most_lines)) lines.line(Escaped{line});
}

void write_alarm(Lines& lines, const record::Record& record) {
  if (const auto& alarm = record.alarm) {
    lines.line("Watchdog: a rank has been in one MPI call for ", alarm->timeout, " s; ",
               alarm->ends_job ? "ending the job" : "the job runs on");
  }
  if (record.follows_alarm) lines.line("Watchdog: the call that was reported has not returned");
}

// Such as "Deadlock: ranks 1 and 3 wait for each other."
std::string headline(const analysis::JobHang& found) {
  return analysis::capitalized(fmt::format("{}: {}", found.hang.name(), found.summary));
}

// Returns whether there was a verdict to give.
bool write_hang(Lines& lines, std::span<const record::Record> job) {
  const analysis::JobHang found = analysis::find_job_hang(job, analysis::find_first_failures(job));
  if (!found.is_verdict) return false;
  lines.line(Escaped{headline(found)});
  write_rows(lines, analysis::make_call_rows(found.basis, found.hang), 8);
  if (!found.hang.cycle.empty()) lines.line("Cycle: ", describe_cycle(found.hang.cycle));
  const char* whose = found.hang.ranks.size() == 1 ? " of rank " : " of ranks ";
  // All of them, for scripts and for `rankstack report`.
  lines.line("Verdict: ", found.hang.name(), found.hang.ranks.empty() ? "" : whose,
             analysis::format_ranges(found.hang.ranks));
  return true;
}

}  // namespace

void write_calls(Lines& lines, const record::Record& record, size_t most_lines) {
  std::vector<analysis::Sighting> sightings;
  sightings.reserve(record.processes.size());
  for (const record::Process& process : record.processes) sightings.push_back({&record, &process});
  std::vector<analysis::CallRow> rows = analysis::make_call_rows(sightings, {});
  // The lines above have said where.
  for (analysis::CallRow& row : rows) row.place.clear();
  if (!rows.empty()) lines.line("MPI calls on this node:");
  write_rows(lines, rows, most_lines);
}

std::string notice_of_abort(std::span<const record::Record> job) {
  return with_lines("", [&](Lines& lines) {
    lines.note(headline(analysis::find_job_hang(job, {})) + " The watchdog is ending the job; see rankstack report.");
  });
}

void write_bystanders(Lines& lines, const record::Record& record, size_t most_lines, size_t callers) {
  Sayings places;
  for (const record::Process& process : record.processes) {
    if (process.event.is_own_failure() || process.event.fate == Fate::lost) continue;
    places.add(process, whereabouts(record, process, callers));
  }
  places.write(lines, most_lines, " on this node: ", "(elsewhere)");
}

std::string node_summary(const record::Record& record, size_t speaker, std::span<const record::Record> job) {
  Sayings events;
  for (const record::Process& process : record.processes) {
    const Fate fate = process.event.fate;
    if (!record::is_failure(fate) && fate != Fate::terminated) continue;
    std::string text = analysis::describe_event(process);
    if (text.starts_with("was ")) text.erase(0, 4);
    if (process.event.is_consequence) text += ", as a consequence";
    if (process.event.is_with_whole_node && record.size != std::ssize(record.processes))
      text += ", unless the launcher killed it for another node's failure";
    if (!process.cause.empty()) text += ": " + process.cause;
    if (!process.remark.empty()) text += "; " + process.remark;
    events.add(process, text);
  }
  return with_lines(process_prefix(record.host, record.processes[speaker].pid).view(), [&](Lines& lines) {
    lines.line("*** Summary of this node ***");
    if (record.processes[speaker].rank)
      lines.line("Job: ", Escaped{record.job}, record.size ? fmt::format(", of size {}", *record.size) : "");
    write_alarm(lines, record);
    events.write(lines, 4, ": ", "ended otherwise");
    // A time limit may have ended a deadlock.
    const bool has_verdict = write_hang(lines, record.alarm ? job : std::span(&record, 1));
    const std::vector<analysis::NodeFinding> findings = analysis::findings_of(record);
    const size_t finding_lines = std::min<size_t>(findings.size(), 4);
    write_bystanders(lines, record, 12 - finding_lines, 4);
    if (!has_verdict) write_calls(lines, record, 6);
    write_findings(lines, findings, std::nullopt, finding_lines);
    if (!record.notes.empty()) lines.note(record.notes[0]);
    lines.line("*** End of summary ***");
  });
}

}  // namespace rankstack::render
