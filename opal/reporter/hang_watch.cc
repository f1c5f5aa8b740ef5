#include "opal/reporter/hang_watch.h"

#include <algorithm>

#include "mca/base/built_in.h"
#include "mca/record/json.h"
#include "mca/record/read_json.h"
#include "opal/analysis/hang/hang.h"
#include "opal/reporter/end_job.h"

namespace rankstack::reporter {
namespace {

using namespace std::chrono_literals;
using node::HangMeeting;
using node::Member;
using safe::Deadline;

// For a node that is slow to read its debug information.
constexpr auto longest_wait_for_nodes = 8s;
// For the other nodes to deliver their reports. On one node, only a pipe has to pass it on.
constexpr auto last_words = 600ms;

std::vector<record::Record> parse(const std::vector<std::string>& lines) {
  std::vector<record::Record> records;
  for (const std::string& line : lines) {
    try {
      records.push_back(record::from_json_line(line));
    } catch (const std::exception&) {
      // Its ranks are then said not to have been captured.
      continue;
    }
  }
  return records;
}

}  // namespace

HangWatch::HangWatch(node::Roster& roster, const mca::Settings& settings, Services services)
    : roster_(roster), services_(std::move(services)) {
  const mca::Registry registry = mca::agent_registry();
  const mca::Parameters parameters(settings, registry);
  timeout_ = std::chrono::seconds(parameters.integer(mca::declared::hang_timeout));
  ends_job_ = parameters.text(mca::declared::hang_action) == "abort";
}

bool HangWatch::is_hanging() const {
  return std::ranges::any_of(roster_.members, [&](const Member& member) {
    return member.waits_since && *member.waits_since <= last_report_ && member.fate != record::Fate::finished;
  });
}

bool HangWatch::has_failed_rank() const {
  return std::ranges::any_of(
      roster_.members, [](const Member& member) { return record::is_own_doing(member.fate) && member.line >= 0; });
}

bool HangWatch::has_new_alarm() const {
  return !is_hanging() && !has_failed_rank() && std::ranges::any_of(roster_.members, [](const Member& member) {
    return member.waits_since && member.fate == record::Fate::running;
  });
}

bool HangWatch::spans_nodes() const {
  return !roster_.members.empty() && roster_.members.front().joined.request->identity.books != 0 &&
         std::ssize(roster_.members) < roster_.members.front().joined.request->identity.size;
}

bool HangWatch::wait_for(safe::Duration time) {
  const auto end = Deadline::after(time);
  for (bool is_first = true; !roster_.is_over && !roster_.has_news() && !roster_.is_deserted(); is_first = false) {
    if (!is_first && end.passed()) return !has_failed_rank();
    roster_.listen(end);
  }
  return false;
}

Deadline HangWatch::act() {
  if (timeout_ == 0s || roster_.is_over || roster_.members.empty()) return Deadline::after(24h);
  const node::Identity& identity = roster_.members.front().joined.request->identity;
  if (next_look_.passed() || has_new_alarm()) {
    std::optional<HangMeeting> meeting = spans_nodes() ? HangMeeting::join(identity) : std::nullopt;
    if (meeting) {
      attend(*meeting);
    } else if (has_new_alarm()) {
      raise_alarm();
    }
    next_look_ = Deadline::after(HangMeeting::interval_for(timeout_));
  }
  if (has_new_alarm()) return Deadline::after(10ms);
  return spans_nodes() ? next_look_ : Deadline::after(24h);
}

// A call may just have returned, or have been left by an exception. An alarm that has come since `time` is left for the
// next capture.
bool HangWatch::confirm_alarms(const Capture& capture, std::chrono::steady_clock::time_point time) {
  const auto is_overdue = [&](const record::Call& call) {
    return std::chrono::microseconds(call.waited_us) >= timeout_;
  };
  bool is_confirmed = false;
  for (Member& member : roster_.members) {
    if (!member.waits_since || *member.waits_since > time - timeout_) continue;
    const auto process = std::ranges::find(capture.record.processes, member.key(), [](const record::Process& each) {
      return node::ProcessKey(each.pid, each.started_us);
    });
    // A rank whose books could not be read is believed.
    if (process != capture.record.processes.end() && process->mpi &&
        std::ranges::none_of(process->mpi->calls, is_overdue)) {
      member.waits_since.reset();
    }
    is_confirmed |= member.waits_since.has_value();
  }
  return is_confirmed;
}

void HangWatch::raise_alarm() {
  const auto start = std::chrono::steady_clock::now();
  Capture capture = services_.capture();
  if (!wait_for(0s) || !confirm_alarms(capture, start) || !has_new_alarm()) return;

  if (spans_nodes()) {
    const node::Identity& identity = roster_.members.front().joined.request->identity;
    std::optional<HangMeeting> meeting = HangMeeting::call(identity, HangMeeting::interval_for(timeout_) + 300ms);
    if (!meeting && wait_for(100ms)) meeting = HangMeeting::join(identity);
    if (meeting) return attend(*meeting);
  }
  if (analysis::deserves_second_look(capture.record)) {
    if (!wait_for(std::chrono::microseconds(analysis::settling_time_us))) return;
    capture = services_.capture();
  }
  report(std::move(capture), std::vector<record::Record>());
}

void HangWatch::attend(HangMeeting& meeting) {
  if (is_hanging()) meeting.call_off();
  if (!wait_for(meeting.time_left())) return;
  if (meeting.is_called_off()) {
    last_report_ = std::chrono::steady_clock::now();
    // The others must have time to see that.
    wait_for(meeting.is_chair() ? 1s : 1100ms);
    return;
  }

  Capture capture = services_.capture();
  if (!meeting.is_chair()) meeting.hand_in(record::to_json_line(capture.record));
  const auto end = Deadline::after(longest_wait_for_nodes + (meeting.is_chair() ? 0s : 1s));
  for (safe::Duration pause = 10ms; !(meeting.is_chair() ? meeting.is_complete() : meeting.has_ended());) {
    if (end.passed() || !wait_for(pause)) break;
    pause = std::min<safe::Duration>(2 * pause, 200ms);
  }
  std::optional<std::vector<record::Record>> others;
  if (meeting.is_chair()) others = parse(meeting.records_of_others());
  meeting.end();
  report(std::move(capture), std::move(others));
}

void HangWatch::report(Capture capture, std::optional<std::vector<record::Record>> others) {
  last_report_ = std::chrono::steady_clock::now();
  capture.record.alarm = {static_cast<int>(timeout_.count()), ends_job_, capture.record.time_us};
  // A sample comes without its streams.
  for (capture::Target& target : capture.targets) {
    const auto member = std::ranges::find(roster_.members, key_of(target.request), &Member::key);
    for (const auto stream : {node::stdout_fd, node::stderr_fd}) {
      if (member != roster_.members.end())
        target.call.attachments[stream] =
            safe::ScopedFd(fcntl(member->joined.attachments[stream].get(), F_DUPFD_CLOEXEC, 3));
    }
  }
  services_.deliver(capture, std::move(others));
  // A launcher waits for the end of each rank's streams.
  capture.targets.clear();
  wait_for(0s);
  // A rank that has failed meanwhile is being reported, and will end the job itself.
  if (ends_job_ && !has_failed_rank()) end_job(roster_, spans_nodes() ? last_words : last_words / 20);
}

}  // namespace rankstack::reporter
