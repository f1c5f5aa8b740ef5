#include "opal/logs/records/log_records.h"

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>
#include <utility>

#include "opal/logs/pattern.h"
#include "opal/logs/records/speaker.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

using enum Remark::Kind;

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
      finish(speaker, contents_, origin_);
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

  // The order of the lines stands in for time.
  int64_t now() const { return origin_.time_us + static_cast<int64_t>(line_); }

  // Other handlers put their heading on a line with a prefix of its own, or with none.
  void take_loose_event(const Remark& remark) {
    if (!remark.event) return;
    const Loose loose{timed(*remark.event, now()), remark.thread, line_};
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
      if (remark.event) named_by_launcher_.emplace_back(&remark, timed(*remark.event, now()));
      if (remark.kind == end_of_job) end_run();
    } else if (remark.kind == time_limit) {
      end_run();
      time_limit_ = remark.event;
    } else if (remark.kind == owner) {
      Speaker& speaker = *(by_key_[""] = &add_speaker());
      if (!remark.ranks.empty()) speaker.process.rank = remark.ranks[0];
      speaker.process.pid = remark.pid.value_or(0);
      speaker.record.host = remark.host;
      if (time_limit_) speaker.process.event = timed(*time_limit_, now());
      has_owner_ = true;
    } else if (remark.kind == thread) {
      next_thread_ = remark.thread;
    } else if (has_pid) {
      take_own(remark, now(), speaker_of(remark.prefix, {}));
    } else if (remark.kind == event) {
      take_loose_event(remark);
    } else if (const auto known = by_key_.find(stream_of(remark.prefix));
               remark.kind == stack_stops && known != by_key_.end()) {
      take_own(remark, now(), *known->second);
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
