#include "opal/reporter/serve.h"

#include <unistd.h>

#include <map>

#include "mca/host/all_components.h"
#include "opal/analysis/failure_key.h"
#include "opal/capture/make_record.h"
#include "opal/capture/probes.h"
#include "opal/capture/stacks.h"
#include "opal/render/crash_text.h"
#include "opal/reporter/deliver.h"

namespace rankstack::reporter {
namespace {

using namespace std::chrono_literals;

// Each step gets a share of the time that is left, so that one that hangs leaves time for the others.
class CrashReporter {
 public:
  CrashReporter(const node::Request& first, safe::ScopedFd listener, const mca::Settings& settings)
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
    while (!callers.empty()) {
      // Ranks that fail while debug information is being read join the same record.
      capture::Victims victims;
      std::vector<std::string> notes;
      for (; !callers.empty(); callers = intake_.gather(SIZE_MAX, 0s, last_call)) {
        add(std::move(callers), victims, notes);
      }
      report(victims, notes);
      callers = intake_.gather(SIZE_MAX, 0s, last_call);
    }
  }

 private:
  // How long to wait for one more rank to fail. Ranks that outnumber their cores take turns to get there.
  safe::Duration patience() const { return 8ms + 3ms * std::clamp(local_size_, 1, 64); }

  void add(std::vector<node::Caller> callers, capture::Victims& victims, std::vector<std::string>& notes) {
    std::vector<capture::Victim*> added;
    added.reserve(callers.size());
    for (node::Caller& caller : callers) added.push_back(&victims.emplace_back(std::move(caller)));
    capture::find_stacks(added, parameters_, deadline_.share(50, 10s), notes);
    sources_.add(added, parameters_, deadline_.share(70));
  }

  void report(capture::Victims& victims, const std::vector<std::string>& notes) {
    capture::run_probes(victims, parameters_, deadline_.share(40, 3s));
    record::Record record = capture::make_record(victims, sources_);
    record.notes = notes;
    deliver(record, victims, parameters_, deadline_.share(70));

    const bool wants_distinct = parameters_.text(mca::declared::core) == "distinct";
    for (size_t index = 0; index < victims.size(); ++index) {
      const record::Process& process = record.processes[index];
      const auto [keeper, is_first] = core_keepers_.try_emplace(analysis::failure_key(record, process), process.pid);
      victims[index].answer({.is_reported = true,
                             .core_kept_by = wants_distinct && !is_first ? keeper->second : 0,
                             .reporter = getpid()});
    }
  }

  safe::Deadline deadline_;
  mca::Registry registry_;
  mca::Parameters parameters_;
  int local_size_;  // at most; -1 if unknown
  node::Intake intake_;
  capture::Sources sources_;
  std::map<std::string, int> core_keepers_;
};

}  // namespace

void report_crashes(node::Caller first, safe::ScopedFd listener, const mca::Settings& settings) {
  CrashReporter reporter(*first.request, std::move(listener), settings);
  reporter.run(std::move(first));
}

void write_stack(node::Caller caller, const mca::Settings& settings) {
  capture::Victims victims;
  capture::Victim& victim = victims.emplace_back(std::move(caller));
  capture::RawStack& stack = victim.threads.front().stack = capture::held_stack(victim);
  if (stack.frames.empty()) return;
  // The first frame is that of the C interface.
  stack.frames.erase(stack.frames.begin());
  for (mca::RawFrame& frame : stack.frames) --frame.depth;
  --stack.depth;

  const mca::Registry no_components;
  capture::Sources sources;
  sources.add(std::array{&victim}, mca::Parameters(settings, no_components), victim.request.deadline.share(80));
  const record::Record record = capture::make_record(victims, sources);
  safe::write_lines(victim.call.attachments[node::stdout_fd].get(),
                    render::stack_text(record, record.processes.front()));
  victim.answer({.is_reported = true});
}

}  // namespace rankstack::reporter
