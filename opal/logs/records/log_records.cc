#include "opal/logs/records/log_records.h"

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>
#include <utility>

#include "opal/logs/pattern.h"
#include "opal/logs/records/hang_remarks.h"
#include "opal/logs/records/log_stack.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

using record::Fate;
using enum Remark::Kind;

struct Printed {
  std::vector<size_t> frames;
  std::optional<int> thread;
  std::string stopped;
};

// One process, as far as the log has been read.
struct Speaker {
  record::Record record;  // its other processes are those that it speaks of
  record::Process process{.event = {.fate = Fate::running}};
  std::vector<Printed> stacks;
  std::vector<int> alike;
  std::optional<int> failed_thread;
  std::vector<const Remark*> findings;
  bool is_rankstack = false;
  bool is_in_report = false;
  size_t last_line = 0;
  int run = 0;

  bool has_event() const { return process.event.fate != Fate::running; }
};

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

class RecordMaker {
 public:
  RecordMaker(const LogContents& contents, const Origin& origin) : contents_(contents), origin_(origin) {}

  std::vector<record::Record> make() {
    auto remark = contents_.remarks.begin();
    for (size_t index = 0; index <= contents_.frames.size(); ++index) {
      const size_t next_line = index < contents_.frames.size() ? contents_.details[index].line_number : SIZE_MAX;
      for (; remark != contents_.remarks.end() && remark->first <= next_line; ++remark) {
        line_ = remark->first;
        take(remark->second);
      }
      line_ = next_line;
      if (index < contents_.frames.size()) take_frame(index);
    }
    end_run();
    std::vector<record::Record> records;
    for (Speaker& speaker : speakers_) {
      finish(speaker);
      place_findings(speaker);
      if (!speaker.record.processes.empty()) records.push_back(std::move(speaker.record));
    }
    return records;
  }

 private:
  static const Pattern& host_and_pid() {
    static const Pattern pattern(R"(\[(?P<host>[^\[\]\s:.]+)[^\[\]\s:]*:(?P<pid>\d+)\] $)");
    return pattern;
  }

  Speaker& add_speaker() {
    Speaker& speaker = speakers_.emplace_back();
    speaker.run = run_;
    speaker.process.rank = origin_.rank;
    speaker.last_line = line_;
    return speaker;
  }

  Speaker& speaker_of(const std::string& prefix, const std::string& stream) {
    const auto process = host_and_pid().find(prefix);
    Speaker*& speaker = by_key_[process ? prefix.substr(process->start) : stream];
    if (speaker == nullptr) {
      speaker = &add_speaker();
      if (process) speaker->record.host = (*process)["host"];
      if (process) speaker->process.pid = safe::parse_number<int>((*process)["pid"]).value_or(0);
      if (!origin_.rank) speaker->process.rank = rank_in(prefix.substr(0, process ? process->start : prefix.size()));
    }
    speaker->last_line = line_;
    return *speaker;
  }

  auto find_speaker(const std::string& prefix) {
    const auto process = host_and_pid().find(prefix);
    return process ? by_key_.find(prefix.substr(process->start)) : by_key_.end();
  }

  void forget_speaker(const std::string& prefix) {
    const auto known = find_speaker(prefix);
    if (known != by_key_.end() && known->second->record.alarm) by_key_.erase(known);
  }

  void take_finding(const Remark& remark) {
    const auto known = find_speaker(remark.prefix);
    if (known == by_key_.end() || !known->second->is_in_report) return;
    known->second->is_in_report = remark.kind != footer;
    if (remark.kind == finding && remark.probe != "rankstack") known->second->findings.push_back(&remark);
  }

  record::Event timed(record::Event event) const {
    // What a launcher has ended is often printed first.
    event.time_us =
        origin_.time_us + static_cast<int64_t>(line_) + (event.fate == Fate::terminated ? std::micro::den : 0);
    return event;
  }

  // Other handlers put their heading on a line with a prefix of its own, or with none.
  void take_loose_event(const Remark& remark) {
    if (!remark.event) return;
    const Loose loose{timed(*remark.event), remark.thread, line_};
    // Cray's comes after the stack.
    if (by_key_.contains("") && by_key_[""]->last_line + 3 >= line_ && has_owner_ && !by_key_[""]->has_event()) {
      by_key_[""]->process.event = loose.event;
    } else if (auto [known, is_new] = loose_.try_emplace(rank_in(remark.prefix), loose);
               !is_new && known->second.line + 3 < line_) {
      known->second = loose;
    }
  }

  void take_frame(size_t index) {
    const LogFrame& frame = contents_.frames[index];
    const bool has_pid = host_and_pid().find(frame.prefix).has_value();
    const auto loose = loose_.find(rank_in(frame.prefix));
    const bool has_heading = loose != loose_.end() && loose->second.line + 40 >= line_;
    if (const auto known = by_key_.find(frame.stream);
        has_heading && !has_pid && known != by_key_.end() && known->second->has_event()) {
      by_key_.erase(known);
    }
    Speaker& speaker = speaker_of(frame.prefix, frame.stream);
    if (has_heading && !speaker.has_event())
      std::tie(speaker.process.event, speaker.failed_thread) = std::tie(loose->second.event, loose->second.thread);
    if (loose != loose_.end()) loose_.erase(loose);

    const std::optional<int> before =
        speaker.stacks.empty() ? std::nullopt : contents_.frames[speaker.stacks.back().frames.back()].number;
    const bool starts_again =
        frame.number && before && *frame.number <= std::min(*before, 1) && !frame.mixing.is_number_in_doubt;
    if (speaker.stacks.empty() || next_thread_ || starts_again)
      speaker.stacks.push_back({.thread = std::exchange(next_thread_, std::nullopt)});
    speaker.stacks.back().frames.push_back(index);
  }

  void take(const Remark& remark) {
    const bool has_pid = host_and_pid().find(remark.prefix).has_value();
    if (remark.kind == heading) {
      // After a report of the watchdog, the same process may speak again.
      forget_speaker(remark.prefix);
      if (has_pid) speaker_of(remark.prefix, {}).is_in_report = true;
    } else if (remark.kind == finding || remark.kind == footer) {
      take_finding(remark);
    } else if (remark.kind == launchers || remark.kind == end_of_job) {
      if (remark.event) named_by_launcher_.emplace_back(&remark, timed(*remark.event));
      if (remark.kind == end_of_job) end_run();
    } else if (remark.kind == time_limit) {
      end_run();
      time_limit_ = remark.event;
    } else if (remark.kind == owner) {
      Speaker& speaker = *(by_key_[""] = &add_speaker());
      if (!remark.ranks.empty()) speaker.process.rank = remark.ranks[0];
      speaker.process.pid = remark.pid.value_or(0);
      speaker.record.host = remark.host;
      if (time_limit_) speaker.process.event = timed(*time_limit_);
      has_owner_ = true;
    } else if (remark.kind == thread) {
      next_thread_ = remark.thread;
    } else if (has_pid) {
      take_own(remark, speaker_of(remark.prefix, {}));
    } else if (remark.kind == event) {
      take_loose_event(remark);
    } else if (const auto known = by_key_.find(stream_of(remark.prefix));
               remark.kind == stack_stops && known != by_key_.end()) {
      take_own(remark, *known->second);
    }
  }

  void take_own(const Remark& remark, Speaker& speaker) {
    if (remark.kind == event && remark.event) speaker.process.event = timed(*remark.event);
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
    if (remark.kind == whereabouts || remark.kind == fates) take_of_others(remark, speaker.record);
    take_of_hang(remark, origin_.time_us + static_cast<int64_t>(line_), speaker.record);
  }

  void take_of_others(const Remark& remark, record::Record& record) const {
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
        process->event = timed(*remark.event);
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

  // A launcher's word counts only for a rank that has said nothing, or has not said which rank it is.
  void take_launchers_word() {
    std::map<int, Speaker*> by_rank;
    std::vector<Speaker*> nameless;
    for (Speaker& speaker : speakers_ | std::views::drop(first_of_run_)) {
      // Then rankstack was there, and knows better.
      if (!speaker.record.job.empty()) return;
      if (speaker.process.rank) by_rank[*speaker.process.rank] = &speaker;
      if (!speaker.process.rank && !speaker.stacks.empty()) nameless.push_back(&speaker);
    }
    // A handler may have printed its heading and no stack.
    for (const auto& [rank, loose] : loose_) {
      if (!rank || by_rank.contains(*rank) || !nameless.empty()) continue;
      by_rank[*rank] = &add_speaker();
      by_rank[*rank]->process = {.rank = rank, .event = loose.event};
    }
    if (nameless.size() == 1 && named_by_launcher_.size() == 1 && named_by_launcher_[0].first->ranks.size() == 1) {
      by_rank.emplace(named_by_launcher_[0].first->ranks[0], nameless[0]);
    }
    for (const auto& [remark, event] : named_by_launcher_) {
      for (const int rank : remark->ranks) {
        if (!by_rank.contains(rank) && !nameless.empty()) continue;
        Speaker& speaker = by_rank.contains(rank) ? *by_rank[rank] : *(by_rank[rank] = &add_speaker());
        speaker.process.rank = rank;
        if (!speaker.has_event())
          std::tie(speaker.process.event, speaker.process.remark) = std::tie(event, remark->text);
        if (speaker.record.host.empty()) speaker.record.host = remark->host;
      }
    }
  }

  void end_run() {
    if (first_of_run_ == std::ssize(speakers_) && named_by_launcher_.empty() && loose_.empty()) return;
    take_launchers_word();
    // What gstack printed is of the job whose summary follows.
    const auto run = speakers_ | std::views::drop(first_of_run_);
    const auto named = std::ranges::find_if(run, [](const Speaker& speaker) { return !speaker.record.job.empty(); });
    for (Speaker& speaker : run) {
      if (time_limit_ && named != run.end() && speaker.record.job.empty()) speaker.record.job = named->record.job;
    }
    time_limit_.reset();
    first_of_run_ = std::ssize(speakers_);
    named_by_launcher_.clear();
    by_key_.clear();
    loose_.clear();
    has_owner_ = false;
    ++run_;
  }

  void take_values(const Printed& printed, record::Process& process) const {
    for (uint32_t depth = 0; depth < printed.frames.size(); ++depth) {
      for (record::FrameValues held : contents_.details[printed.frames[depth]].values) {
        held.depth = depth;
        process.values.push_back(std::move(held));
      }
    }
  }

  void finish(Speaker& speaker) const {
    record::Record& record = speaker.record;
    if (record.job.empty()) record.job = origin_.job + (speaker.run == 0 ? "" : " #" + std::to_string(speaker.run + 1));
    record.is_from_log = true;
    // Late enough for all failures in a log to count as having come together.
    record.time_us = origin_.time_us + static_cast<int64_t>(speaker.last_line) + 2 * std::micro::den;
    const bool has_handler =
        speaker.has_event() && !speaker.is_rankstack && !speaker.stacks.empty() && !speaker.stacks[0].thread;
    for (const Printed& printed : speaker.stacks) {
      speaker.process.threads.push_back({.id = printed.thread.value_or(0), .stack = record.stacks.size()});
      record.stacks.push_back(make_stack(contents_, printed.frames, has_handler, record));
      if (!printed.stopped.empty()) record.stacks.back().stopped = printed.stopped;
    }
    if (!speaker.stacks.empty()) take_values(speaker.stacks[0], speaker.process);
    order_threads(speaker);
    // Open MPI prints that of an abort with no heading.
    if (!speaker.has_event() && !speaker.stacks.empty() && has_function(record.stacks[0], "ompi_mpi_abort")) {
      speaker.process.event = {.fate = Fate::abort,
                               .time_us = origin_.time_us + static_cast<int64_t>(speaker.last_line)};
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

  struct Loose {
    record::Event event;
    std::optional<int> thread;
    size_t line;
  };

  const LogContents& contents_;
  const Origin& origin_;
  std::deque<Speaker> speakers_;
  std::map<std::string, Speaker*> by_key_;
  std::map<std::optional<int>, Loose> loose_;  // by the rank in their prefix
  std::vector<std::pair<const Remark*, record::Event>> named_by_launcher_;
  std::optional<int> next_thread_;
  std::optional<record::Event> time_limit_;
  bool has_owner_ = false;
  size_t line_ = 0;
  int run_ = 0;
  ptrdiff_t first_of_run_ = 0;
};

}  // namespace

std::vector<record::Record> make_records(const LogContents& contents, const Origin& origin) {
  return RecordMaker(contents, origin).make();
}

}  // namespace rankstack::logs
