#include "opal/reporter/deliver.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "mca/base/selection.h"
#include "mca/host/host.h"
#include "mca/record/json.h"
#include "mca/sink/sink.h"
#include "opal/analysis/failure_key.h"
#include "opal/node/safe/delivery.h"
#include "opal/render/crash_text.h"
#include "util/process/isolated.h"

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

int stderr_of(const capture::Victim& victim) { return victim.call.attachments[node::stderr_fd].get(); }

// The sink's process hands back a mark for each process, and then the first message.
constexpr char delivered = '+';
constexpr char undelivered = '-';

class Round {
 public:
  Round(const record::Record& record, const capture::Victims& victims, const mca::Host& host,
        const mca::SinkChoice& choice)
      : record_(record), victims_(victims), host_(host), choice_(choice), marks_(victims.size(), undelivered) {}

  std::string run() {
    if (const std::string reason = host_.query(); !reason.empty()) {
      return marks_ + fmt::format("the sink {} is unavailable: {}", choice_.name, reason);
    }
    const auto& sink = host_.operations<rankstack_sink>();
    for (const Group& group : groups((sink.flags & RANKSTACK_SINK_SHARED) != 0)) {
      if (!write(sink.write_report, group.front(), render::crash_text(record_, group))) continue;
      for (const size_t index : group) marks_[index] = delivered;
    }
    // The ranks of a node may have started in different folders; the record goes with the lowest.
    const size_t lowest =
        std::ranges::min_element(record_.processes, {}, &record::Process::rank) - record_.processes.begin();
    if (sink.write_record != nullptr) write(sink.write_record, lowest, record::to_json_line(record_));
    return marks_ + message_.c_str();
  }

 private:
  std::vector<Group> groups(bool is_shared) const {
    Group all(victims_.size());
    std::iota(all.begin(), all.end(), 0);
    if (is_shared) return group_alike(record_, all);
    std::vector<Group> single;
    for (const size_t index : all) single.push_back({index});
    return single;
  }

  bool write(decltype(rankstack_sink::write_report) operation, size_t index, const std::string& text) {
    if (operation == nullptr) return true;
    const capture::Victim& victim = victims_[index];
    const std::string argument(choice_.argument);
    rankstack_delivery delivery = node::delivery_for(victim.request, argument.c_str(), text);
    delivery.stdout_fd = victim.call.attachments[node::stdout_fd].get();
    delivery.stderr_fd = stderr_of(victim);
    const int error = operation(&host_, &delivery);
    if (error != 0 && message_.view().empty()) mca::describe_failure(delivery, choice_.name, error, message_);
    return error == 0;
  }

  const record::Record& record_;
  const capture::Victims& victims_;
  const mca::Host& host_;
  const mca::SinkChoice& choice_;
  std::string marks_;
  safe::Message message_;
};

}  // namespace

void deliver(const record::Record& record, const capture::Victims& victims, const mca::Parameters& parameters,
             safe::Deadline deadline) {
  const mca::SinkChoice choice(parameters.text(mca::declared::output));
  const mca::Host host(parameters, *parameters.registry().find("sink", choice.name));
  auto [outcome, failure] = process::run_isolated([&] { return Round(record, victims, host, choice).run(); }, deadline);
  if (!failure.empty()) {
    outcome = std::string(victims.size(), undelivered) + fmt::format("the sink {} {}", choice.name, failure);
  }

  Group left;
  for (size_t index = 0; index < victims.size(); ++index) {
    if (outcome[index] == undelivered) left.push_back(index);
  }
  const std::string message = outcome.substr(victims.size());
  if (message.empty()) return;
  safe::print_message(stderr_of(victims[left.empty() ? 0 : left.front()]),
                      message + (left.empty() ? "" : mca::report_follows));
  for (const Group& group : group_alike(record, left)) {
    safe::write_lines(stderr_of(victims[group.front()]), render::crash_text(record, group));
  }
}

}  // namespace rankstack::reporter
