#include "opal/logs/records/speaker.h"

#include <algorithm>

#include "opal/logs/pattern.h"
#include "opal/logs/records/hang_remarks.h"
#include "opal/logs/records/log_stack.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

using record::Fate;
using enum Remark::Kind;

bool has_function(const record::Stack& stack, std::string_view function) {
  return std::ranges::any_of(stack.frames, [&](const record::Frame& frame) {
    return !frame.source.frames.empty() && frame.source.frames.back().function == function;
  });
}

// The stack that the process is shown by comes first.
void order_threads(Speaker& speaker) {
  std::vector<record::Thread>& threads = speaker.process.threads;
  const auto has_main = [&](const record::Thread& thread) {
    return has_function(speaker.record.stacks[thread.stack], "main");
  };
  const bool are_numbered = !threads.empty() && threads[0].id != 0;
  auto first =
      are_numbered ? std::ranges::find(threads, speaker.failed_thread.value_or(1), &record::Thread::id) : threads.end();
  if (first == threads.end() && !speaker.has_event()) first = std::ranges::find_if(threads, has_main);
  if (first != threads.end()) std::rotate(threads.begin(), first, first + 1);
  // The other stacks of a handler are not of threads: a sanitizer's show where memory was allocated.
  if (speaker.has_event() && !are_numbered && !threads.empty()) {
    threads.erase(std::remove_if(threads.begin() + 1, threads.end(), [](const auto& thread) { return thread.id == 0; }),
                  threads.end());
  }
}

// One that names no rank may be about the speaker or about its node.
void place_findings(Speaker& speaker) {
  record::Record& record = speaker.record;
  for (const Remark* remark : speaker.findings) {
    const record::ProbeResult result{remark->probe, {{{remark->text, remark->is_fault}}}};
    if (remark->ranks.empty()) record.probes.push_back(result);
    for (record::Process& process : record.processes) {
      if (process.rank && std::ranges::binary_search(remark->ranks, *process.rank)) process.probes.push_back(result);
    }
  }
}

void take_of_others(const Remark& remark, int64_t time_us, record::Record& record) {
  static const Pattern state(R"(^\((?:not captured: )?(?P<fate>\w+)\) ?)");
  std::string_view text = remark.text;
  const auto stated = remark.kind == whereabouts ? state.find(text) : std::nullopt;
  const auto* fate = std::ranges::find(record::fate_names, stated ? (*stated)["fate"] : "");
  if (stated) text.remove_prefix(stated->end);
  if (remark.kind == whereabouts && !text.empty()) record.stacks.push_back(make_stack(text, record));

  std::vector<std::optional<int>> ranks(remark.ranks.begin(), remark.ranks.end());
  if (ranks.empty()) ranks.emplace_back();
  for (const std::optional<int> rank : ranks) {
    auto process = std::ranges::find(record.processes, rank, &record::Process::rank);
    if (process == record.processes.end()) {
      process = record.processes.insert(
          process, {.rank = rank, .pid = remark.pid.value_or(0), .event = {.fate = Fate::running}});
    }
    if (remark.event) {
      process->event = timed(*remark.event, time_us);
      std::string_view rest = text;
      process->cause = safe::skip(safe::take_field(rest, ";"), 2);
      process->remark = safe::trim(rest);
    } else if (!text.empty()) {
      process->threads = {{.stack = record.stacks.size() - 1}};
    }
    if (fate != record::fate_names.end() && process->event.fate == Fate::running)
      process->event.fate = static_cast<Fate>(fate - record::fate_names.begin());
  }
}

void take_values(const LogContents& contents, const Printed& printed, record::Process& process) {
  for (uint32_t depth = 0; depth < printed.frames.size(); ++depth) {
    for (record::FrameValues held : contents.details[printed.frames[depth]].values) {
      held.depth = depth;
      process.values.push_back(std::move(held));
    }
  }
}

void add_own_process(Speaker& speaker, const LogContents& contents, const Origin& origin) {
  record::Record& record = speaker.record;
  if (record.job.empty()) record.job = origin.job + (speaker.run == 0 ? "" : " #" + std::to_string(speaker.run + 1));
  record.is_from_log = true;
  // Late enough for all failures in a log to count as having come together.
  record.time_us = origin.time_us + static_cast<int64_t>(speaker.last_line) + 2 * std::micro::den;
  const bool has_handler =
      speaker.has_event() && !speaker.is_rankstack && !speaker.stacks.empty() && !speaker.stacks[0].thread;
  for (const Printed& printed : speaker.stacks) {
    speaker.process.threads.push_back({.id = printed.thread.value_or(0), .stack = record.stacks.size()});
    record.stacks.push_back(make_stack(contents, printed.frames, has_handler, record));
    if (!printed.stopped.empty()) record.stacks.back().stopped = printed.stopped;
  }
  if (!speaker.stacks.empty()) take_values(contents, speaker.stacks[0], speaker.process);
  order_threads(speaker);
  // Open MPI prints that of an abort with no heading.
  if (!speaker.has_event() && !speaker.stacks.empty() && has_function(record.stacks[0], "ompi_mpi_abort")) {
    speaker.process.event = {.fate = Fate::abort, .time_us = origin.time_us + static_cast<int64_t>(speaker.last_line)};
  }
  // A summary only borrows its prefix.
  if (speaker.stacks.empty() && !speaker.has_event()) return;
  record.processes.insert(record.processes.begin(), speaker.process);
  for (const int rank : speaker.alike) {
    if (rank == speaker.process.rank) continue;
    record.processes.push_back(speaker.process);
    std::tie(record.processes.back().rank, record.processes.back().pid) = std::pair(rank, 0);
  }
}

}  // namespace

record::Event timed(record::Event event, int64_t time_us) {
  // What a launcher has ended is often printed first.
  event.time_us = time_us + (event.fate == Fate::terminated ? std::micro::den : 0);
  return event;
}

void take_own(const Remark& remark, int64_t time_us, Speaker& speaker) {
  if (remark.kind == event && remark.event) speaker.process.event = timed(*remark.event, time_us);
  if (remark.kind == cause) speaker.process.cause = remark.text;
  if (remark.kind == ending) speaker.process.remark = remark.text;
  if (record::Excerpt& excerpt = speaker.process.excerpt; remark.kind == source || remark.kind == faulting_source) {
    const auto number = static_cast<uint32_t>(remark.size.value_or(0));
    if (number != excerpt.first_line + excerpt.lines.size()) excerpt = {.first_line = number};
    excerpt.lines.push_back(remark.text);
    if (remark.kind == faulting_source) excerpt.line = number;
  }
  if (remark.kind == stack_stops && !speaker.stacks.empty()) speaker.stacks.back().stopped = remark.text;
  if (remark.kind == alike) speaker.alike = remark.ranks;
  if (remark.kind == identity) {
    speaker.is_rankstack = true;
    speaker.process.is_child |= remark.is_child;
    if (!remark.ranks.empty()) speaker.process.rank = remark.ranks[0];
    if (!remark.job.empty()) speaker.record.job = remark.job;
    if (remark.size) speaker.record.size = remark.size;
  }
  if (remark.kind == whereabouts || remark.kind == fates) take_of_others(remark, time_us, speaker.record);
  take_of_hang(remark, time_us, speaker.record);
}

void finish(Speaker& speaker, const LogContents& contents, const Origin& origin) {
  add_own_process(speaker, contents, origin);
  place_findings(speaker);
}

}  // namespace rankstack::logs
