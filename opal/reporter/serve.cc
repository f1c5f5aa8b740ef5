#include "opal/reporter/serve.h"

#include <unistd.h>

#include <map>

#include "mca/host/all_components.h"
#include "opal/analysis/departure_kind.h"
#include "opal/analysis/failure_key.h"
#include "opal/capture/frame_states.h"
#include "opal/capture/handled_fault.h"
#include "opal/capture/languages.h"
#include "opal/capture/make_record.h"
#include "opal/capture/probes.h"
#include "opal/capture/stacks.h"
#include "opal/capture/survivors.h"
#include "opal/cause/find_causes.h"
#include "opal/render/crash_text.h"
#include "opal/reporter/deliver.h"
#include "util/process/parallel.h"

namespace rankstack::reporter {
namespace {

using namespace std::chrono_literals;

// Each step gets a share of the time that is left, so that one that hangs leaves time for the others.
class FailureReporter {
 public:
  FailureReporter(const node::Request& first, safe::ScopedFd listener, const mca::Settings& settings)
      : deadline_(first.deadline),
        registry_(mca::load_all_components(settings, deadline_.share(20, mca::loading_time), mca::stay_silent)),
        parameters_(settings, registry_),
        local_size_(first.identity.local_size > 0 ? first.identity.local_size : first.identity.size),
        intake_(std::move(listener)) {}

  void run(node::Caller first) {
    // The last moment to start on more ranks. Those who come later start a reporter of their own.
    const safe::Deadline last_call = deadline_.share(50);
    std::vector<node::Caller> callers = intake_.gather(local_size_ - size_t{1}, patience(), last_call.share(50));
    callers.insert(callers.begin(), std::move(first));
    capture::Targets survivors = capture_survivors(callers, last_call);
    while (!callers.empty()) {
      // Ranks that fail while debug information is being read join the same record.
      capture::Targets failed;
      std::vector<std::string> notes;
      for (; !callers.empty(); callers = intake_.gather(SIZE_MAX, 0s, last_call)) {
        add(std::move(callers), failed, survivors, notes);
      }
      report(failed, std::exchange(survivors, {}), notes);
      callers = intake_.gather(SIZE_MAX, 0s, last_call);
    }
  }

 private:
  // How long to wait for one more rank to fail. Ranks that outnumber their cores take turns to get there.
  safe::Duration patience() const { return 8ms + 3ms * std::clamp(local_size_, 1, 64); }

  // Ranks that fail instead of answering are added to `callers`.
  capture::Targets capture_survivors(std::vector<node::Caller>& callers, safe::Deadline last_call) {
    const node::Request& first = *callers.front().request;
    if (first.is_child || !parameters_.flag(mca::declared::peers)) return {};
    const safe::Deadline deadline = deadline_.share(15, node::sampling_time + 200ms);
    // Ranks that outnumber their cores would take nearly all the time, by spinning.
    const bool is_crowded = first.identity.local_size > 2 * process::usable_processors();
    const node::Note question{.kind = node::Note::asks_for_survivors, .asks_to_rest = is_crowded};
    survey_.emplace(first.identity.job.data(), question, deadline);
    size_t known = 0;
    for (bool is_waiting = true; is_waiting;) {
      std::ranges::move(intake_.gather(SIZE_MAX, 0s, last_call), std::back_inserter(callers));
      for (; known < callers.size(); ++known) survey_->forget(key_of(*callers[known].request));
      is_waiting = survey_->collect(deadline);
    }
    capture::Targets survivors;
    capture::add_survivors(*survey_, first.identity, survivors, deadline_.share(15, 2s));
    return survivors;
  }

  void add(std::vector<node::Caller> callers, capture::Targets& failed, capture::Targets& survivors,
           std::vector<std::string>& notes) {
    const bool is_first_turn = failed.empty();
    std::vector<capture::Target*> added;
    added.reserve(callers.size());
    for (node::Caller& caller : callers) {
      survivors.remove_if([&](const capture::Target& each) { return key_of(each.request) == key_of(*caller.request); });
      added.push_back(&failed.emplace_back(std::move(caller)));
    }
    capture::find_stacks(added, parameters_, deadline_.share(50, 10s), notes);
    for (capture::Target* target : added) {
      capture::uncover_handled_fault(*target);
      capture::find_throw_stack(*target, deadline_.share(10, 1s));
    }
    // Apart, so that nothing in them can cost a failed rank its stack.
    if (is_first_turn && !survivors.empty()) {
      const std::vector<capture::Target*> others = capture::pointers_to(survivors);
      std::vector<std::string> repeated_notes;
      capture::find_stacks(others, parameters_, deadline_.share(20, 4s), repeated_notes);
      added.insert(added.end(), others.begin(), others.end());
    }
    sources_.add(added, parameters_, deadline_.share(70));
    capture::translate_stacks(added, sources_, parameters_, deadline_.share(30, 3s), notes);
  }

  void report(capture::Targets& targets, capture::Targets survivors, const std::vector<std::string>& notes) {
    const size_t failed_count = targets.size();
    targets.splice(targets.end(), survivors);
    record::Record record = capture::make_record(targets, sources_);
    record.notes = notes;
    cause::find_causes(targets, record, deadline_.share(30, 3s));
    capture::add_findings(targets, parameters_, deadline_.share(40, 3s), record);
    const std::span failed = std::span(record.processes).first(failed_count);
    for (record::Process& process : failed) {
      analysis::classify_departure(record, record.stacks[process.threads.front().stack],
                                   survey_ && survey_->header.is_over, process.event);
    }
    deliver(record, targets, parameters_, deadline_.share(70));

    const bool wants_distinct = parameters_.text(mca::declared::core) == "distinct";
    // Time for each to notice that the reporter has ended, which it looks for only every 10 ms.
    const int64_t dump_at_us = safe::time_of_day_us() + 100'000;
    auto target = targets.begin();
    for (const record::Process& process : failed) {
      const auto [keeper, is_first] = core_keepers_.try_emplace(analysis::failure_key(record, process), process.pid);
      (target++)->answer({.is_reported = true,
                          .core_kept_by = wants_distinct && !is_first ? keeper->second : 0,
                          .dump_at_us = dump_at_us});
    }
  }

  safe::Deadline deadline_;
  mca::Registry registry_;
  mca::Parameters parameters_;
  int local_size_;  // at most; -1 if unknown
  node::Intake intake_;
  // Its end tells the keeper that the failed ranks are let go.
  std::optional<node::Survey> survey_;
  capture::Sources sources_;
  std::map<std::string, int> core_keepers_;
};

}  // namespace

void report_failures(node::Caller first, safe::ScopedFd listener, const mca::Settings& settings) {
  FailureReporter reporter(*first.request, std::move(listener), settings);
  reporter.run(std::move(first));
}

void write_stack(node::Caller caller, const mca::Settings& settings) {
  capture::Targets targets;
  capture::Target& target = targets.emplace_back(std::move(caller));
  capture::RawStack& stack = target.threads.front().stack = capture::held_stack(target);
  if (stack.frames.empty()) return;
  // The first frame is that of the C interface.
  stack.drop_innermost(1);

  const mca::Registry no_components;
  capture::Sources sources;
  sources.add(std::array{&target}, mca::Parameters(settings, no_components), target.request.deadline.share(80));
  const record::Record record = capture::make_record(targets, sources);
  safe::write_lines(target.call.attachments[node::stdout_fd].get(),
                    render::stack_text(record, record.processes.front()));
  target.answer({.is_reported = true});
}

}  // namespace rankstack::reporter
