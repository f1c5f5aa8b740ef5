#include "opal/reporter/deliver.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "mca/base/selection.h"
#include "mca/host/host.h"
#include "mca/record/json.h"
#include "mca/record/privacy.h"
#include "mca/sink/sink.h"
#include "opal/analysis/failure_key.h"
#include "opal/node/safe/delivery.h"
#include "opal/render/crash_text.h"
#include "opal/render/node_text.h"
#include "util/process/isolated.h"
#include "util/process/proc_files.h"
#include "util/safe/strings.h"

namespace rankstack::reporter {
namespace {

// Indexes of the processes that one report stands for. It is that of the first, which has the lowest rank.
using Group = std::vector<size_t>;

std::vector<Group> group_alike(const record::Record& record, std::vector<size_t> processes) {
  std::ranges::sort(processes, {}, [&](size_t index) { return record.processes[index].rank; });
  std::vector<Group> groups;
  std::map<std::string, size_t> group_of;
  for (const size_t index : processes) {
    const auto [known, is_new] =
        group_of.try_emplace(analysis::failure_key(record, record.processes[index]), groups.size());
    if (is_new) groups.emplace_back();
    groups[known->second].push_back(index);
  }
  return groups;
}

// The sink's process hands back a mark for each process, and then the first message.
constexpr char delivered = '+';
constexpr char undelivered = '-';

class Round {
 public:
  Round(const record::Record& record, const capture::Targets& targets, const mca::Parameters& parameters,
        std::span<const record::Record> job = {})
      : record_(record),
        for_sink_(record),
        job_(job),
        choice_(parameters.text(mca::declared::output)),
        host_(parameters, *parameters.registry().find("sink", choice_.name)) {
    const std::string_view policy = parameters.text(mca::declared::values);
    record::withhold_values(record_, policy, record::Audience::anyone);
    record::withhold_values(for_sink_, policy, is_to_files() ? record::Audience::owner : record::Audience::anyone);
    for (const capture::Target& target : targets) {
      if (record.processes[targets_.size()].event.is_own_failure() && target.is_held())
        failed_.push_back(targets_.size());
      targets_.push_back(&target);
    }
    // The ranks of a node may have started in different folders; the record goes with the lowest that has spoken.
    for (size_t index = 0; index < targets_.size(); ++index) {
      const auto order = [&](size_t each) {
        return std::pair(stream_of(each, node::stderr_fd) < 0, record.processes[each].rank);
      };
      if (order(index) < order(speaker_)) speaker_ = index;
    }
  }

  void run(safe::Deadline deadline) {
    auto [outcome, failure] = process::run_isolated([&] { return write_all(); }, deadline);
    if (!failure.empty())
      outcome = std::string(targets_.size(), undelivered) + fmt::format("the sink {} {}", choice_.name, failure);
    const std::string message = outcome.substr(targets_.size());
    if (message.empty()) return;

    Group left;
    std::ranges::copy_if(failed_, std::back_inserter(left),
                         [&](size_t index) { return outcome[index] == undelivered; });
    const int stream = stream_of(left.empty() ? speaker_ : left.front(), node::stderr_fd);
    safe::print_message(stream, message + (left.empty() && !failed_.empty() ? "" : mca::report_follows));
    if (failed_.empty()) safe::write_lines(stream, render::node_summary(record_, speaker_, job_));
    for (const Group& group : group_alike(record_, left)) {
      safe::write_lines(stream_of(group.front(), node::stderr_fd), render::crash_text(record_, group));
    }
  }

  std::optional<Draft> run_for_draft(safe::Deadline deadline) {
    if (!is_to_files()) return std::nullopt;
    const std::string line = record::to_json_line(for_sink_);
    const auto write_line = [&] {
      return write(host_.operations<rankstack_sink>().write_record, speaker_, line) ? destination_ : "";
    };
    const std::string path = process::run_isolated(write_line, deadline).output;
    return path.empty() ? std::nullopt : std::optional(Draft{path, line});
  }

 private:
  bool is_to_files() const { return safe::equals_in_any_case(choice_.name, "file"); }
  int stream_of(size_t index, node::Attachment stream) const { return targets_[index]->call.attachments[stream].get(); }

  std::string write_all() {
    std::string marks(targets_.size(), undelivered);
    if (const std::string reason = host_.query(); !reason.empty()) {
      return marks + fmt::format("the sink {} is unavailable: {}", choice_.name, reason);
    }
    const auto& sink = host_.operations<rankstack_sink>();
    const bool is_shared = (sink.flags & RANKSTACK_SINK_SHARED) != 0;
    std::vector<Group> groups = is_shared ? group_alike(record_, failed_) : std::vector<Group>();
    for (const size_t index : is_shared ? Group() : failed_) groups.push_back({index});
    for (const Group& group : groups) {
      if (!write(sink.write_report, group.front(), render::crash_text(for_sink_, group))) continue;
      for (const size_t index : group) marks[index] = delivered;
    }
    if (failed_.empty() && is_shared) write(sink.write_report, speaker_, render::node_summary(record_, speaker_, job_));
    if (sink.write_record != nullptr) write(sink.write_record, speaker_, record::to_json_line(for_sink_));
    // The launcher will say only that the ranks were killed.
    if (!is_shared && sink.write_report != nullptr && !job_.empty() && record_.alarm && record_.alarm->ends_job) {
      safe::write_lines(stream_of(speaker_, node::stderr_fd), render::notice_of_abort(job_));
    }
    return marks + message_.c_str();
  }

  bool write(decltype(rankstack_sink::write_report) operation, size_t index, const std::string& text) {
    if (operation == nullptr) return true;
    const std::string argument(choice_.argument);
    rankstack_delivery delivery = node::delivery_for(targets_[index]->request, argument.c_str(), text);
    delivery.stdout_fd = std::max(stream_of(index, node::stdout_fd), -1);
    delivery.stderr_fd = std::max(stream_of(index, node::stderr_fd), -1);
    const int error = operation(&host_, &delivery);
    if (error != 0 && message_.view().empty()) mca::describe_failure(delivery, choice_.name, error, message_);
    destination_ = delivery.destination;
    return error == 0;
  }

  record::Record record_;  // as it may go to a stream
  record::Record for_sink_;
  std::span<const record::Record> job_;
  mca::SinkChoice choice_;
  mca::Host host_;
  std::vector<const capture::Target*> targets_;
  Group failed_;
  size_t speaker_ = 0;
  safe::Message message_;
  std::string destination_;
};

}  // namespace

void deliver(const record::Record& record, const capture::Targets& targets, const mca::Parameters& parameters,
             safe::Deadline deadline, std::optional<std::vector<record::Record>> other_nodes) {
  if (other_nodes) other_nodes->push_back(record);
  if (!targets.empty())
    Round(record, targets, parameters, other_nodes ? *other_nodes : std::span<const record::Record>()).run(deadline);
}

std::optional<Draft> deliver_draft(const record::Record& record, const capture::Targets& targets,
                                   const mca::Parameters& parameters, safe::Deadline deadline) {
  return targets.empty() ? std::nullopt : Round(record, targets, parameters).run_for_draft(deadline);
}

void take_back(const Draft& draft) {
  const safe::ScopedFd file = safe::open_file(draft.path.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK);
  const std::string contents = process::read_text(fmt::format("/proc/self/fd/{}", file.get()));
  const size_t place = contents.find(draft.line);
  if (contents == draft.line) {
    unlink(draft.path.c_str());
  } else if (contents.ends_with(draft.line)) {
    safe::sys(SYS_ftruncate, file.get(), place);
  } else if (place != std::string::npos) {
    // A crash has added a line since, which then starts with white space.
    lseek(file.get(), static_cast<off_t>(place), SEEK_SET);
    safe::write_all(file.get(), std::string(draft.line.size(), ' '));
  }
}

}  // namespace rankstack::reporter
