#include "opal/reporter/keep.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "mca/host/all_components.h"
#include "opal/capture/make_record.h"
#include "opal/capture/probes.h"
#include "opal/node/roster.h"
#include "opal/reporter/deliver.h"
#include "opal/reporter/hang_watch.h"
#include "opal/reporter/roll_call.h"
#include "opal/reporter/surroundings.h"

namespace rankstack::reporter {
namespace {

using namespace std::chrono_literals;
using node::Member;
using node::Termination;
using record::Fate;
using safe::Deadline;

class Keeper {
 public:
  Keeper(safe::ScopedFd listener, const mca::Settings& settings)
      : settings_(settings),
        roster_(std::move(listener)),
        hang_watch_(roster_, settings,
                    {[this] { return capture_node({}, false); },
                     [this](const Capture& capture, auto others) {
                       deliver(capture.record, capture.targets, parameters(), deadline(), std::move(others));
                     }}) {}

  void run() {
    // Memory is looked at often while a job is young, and then seldom enough to be no noise on a busy node.
    for (safe::Duration interval = 250ms; !roster_.is_deserted() || roster_.has_news();) {
      const auto next_look = Deadline::after(interval);
      do {
        ask_for_baseline();
        const Deadline next_watch = roster_.has_news() || pending_ ? next_look : hang_watch_.act();
        if (!roster_.has_news() && !roster_.is_deserted()) roster_.listen(next_look.share(100, next_watch.left()));
        act_on_news();
      } while (!next_look.passed() && !roster_.is_deserted());
      for (Member& member : roster_.members) {
        if (member.fate == Fate::running) member.vitals.update();
      }
      forget_old_failure();
      interval = std::min<safe::Duration>(interval * 5 / 4, 10s);
    }
    act_on_news();
  }

 private:
  // Without --kill-on-bad-exit, srun lets the other ranks run on, and what ends them later is worth a record too.
  void forget_old_failure() {
    if (roster_.is_over && !teardown_end_) teardown_end_ = Deadline::after(20s);
    if (!teardown_end_ || !teardown_end_->passed()) return;
    roster_.is_over = roster_.has_given_survivors = false;
    teardown_end_.reset();
  }

  // It did not merely go down with a job that was being terminated.
  bool is_lost(const Member& member) const {
    const bool is_explained =
        member.has_had_sigterm || !roster_.terminations.empty() || member.fate == Fate::terminated;
    return member.fate != Fate::killed && (!is_explained || !member.end.cause.empty());
  }

  // A keeper that was started only for a SIGTERM has no member, and has not seen the job begin.
  void ask_for_baseline() {
    if (roster_.members.empty() || std::exchange(has_asked_for_baseline_, true)) return;
    capture::begin_baseline(roster_.members.front().joined.request->identity.job.data(), settings_,
                            std::filesystem::read_symlink("/proc/self/exe"));
  }

  void act_on_news() {
    // It may be there only for the watchdog.
    if (!roster_.vanished.empty() && !parameters().flag(mca::declared::peers)) roster_.vanished.clear();
    if (!roster_.is_over && !roster_.vanished.empty() && is_lost(*roster_.vanished.front())) {
      report_loss();
    } else if (!roster_.is_over && roster_.has_news()) {
      prepare_termination();
    }
    roster_.vanished.clear();
    settle_termination();
    // A launcher waits for the end of each rank's streams.
    for (Member& member : roster_.members) {
      if (member.line < 0 || member.fate == Fate::finished) member.joined.attachments = {};
    }
  }

  void report_loss() {
    withdraw();
    Capture capture = capture_node({}, true);
    deliver(capture.record, capture.targets, parameters(), deadline());
    roster_.is_over = true;
  }

  // A launcher sends its SIGTERM to all ranks at once, but they take their time to answer.
  void wait_for_more_terminations() {
    const auto end = Deadline::after(500ms);
    auto lull = Deadline::after(50ms);
    for (size_t count = roster_.terminations.size(); !end.passed(); roster_.listen(Deadline::after(2ms))) {
      if (std::exchange(count, roster_.terminations.size()) != roster_.terminations.size())
        lull = Deadline::after(50ms);
      bool is_any_left = roster_.members.empty() && count < expected_processes();
      bool is_any_on_its_way = false;
      for (const Member& member : roster_.members) {
        if (member.fate != Fate::running || roster_.is_terminating(member)) continue;
        is_any_left = true;
        const process::ProcessState state = member.vitals.state();
        is_any_on_its_way |= member.has_had_sigterm || (state.pending.contains(SIGTERM) && state.can_answer());
      }
      if (!is_any_left || (lull.passed() && !is_any_on_its_way)) return;
    }
  }

  size_t expected_processes() const {
    for (const Termination& each : roster_.terminations) {
      if (each.sample) return each.sample->request->identity.local_size;
    }
    return 0;
  }

  // The record is made now, while the stacks' files are still there, and delivered once a process has ended badly.
  void prepare_termination() {
    capture::Targets earlier;
    if (pending_) {
      // All that is new is that the launcher has killed them.
      is_pending_due_ = !roster_.has_new_termination();
      if (is_pending_due_) return;
      earlier = std::move(pending_->targets);
      withdraw();
    }
    wait_for_more_terminations();
    earlier.remove_if([&](const capture::Target& target) {
      const node::ProcessKey key = key_of(target.request);
      return target.request.event.fate != Fate::terminated ||
             std::ranges::any_of(roster_.terminations,
                                 [&](const Termination& each) { return each.key == key && each.sample; });
    });
    pending_ = capture_node(std::move(earlier), false);
    roster_.listen(Deadline::after({}));
    is_pending_due_ = !roster_.vanished.empty();
    grace_ = Deadline::after(node::longest_grace);
  }

  void settle_termination() {
    using enum Termination::Outcome;
    const auto count = [&](Termination::Outcome outcome) {
      return std::ranges::count(roster_.terminations, outcome, &Termination::outcome);
    };
    if (pending_ && !roster_.is_over && count(overtaken) == 0 && (count(badly) != 0 || is_pending_due_)) {
      if (!draft_) deliver(pending_->record, pending_->targets, parameters(), deadline());
      draft_.reset();
      roster_.is_over = true;
    }
    if (!pending_ || roster_.is_over || count(overtaken) != 0 || count(open) == 0 || grace_.passed()) {
      withdraw();
      for (Member& member : roster_.members) member.has_had_sigterm &= roster_.terminations.empty();
      roster_.release_terminations();
    } else if (!draft_) {
      // The SIGKILL that may follow can reach the keeper too.
      draft_ = deliver_draft(pending_->record, pending_->targets, parameters(), deadline());
    }
  }

  void withdraw() {
    if (draft_) take_back(*draft_);
    draft_.reset();
    pending_.reset();
    is_pending_due_ = false;
  }

  Capture capture_node(capture::Targets targets, bool is_loss) {
    call_roll(roster_, is_loss, targets);
    if (targets.empty()) return {};
    prepare_to_report(targets.front().request.identity, settings_);
    record::Record record = capture::unwind_into_record(targets, parameters(), deadline().share(70));
    capture::add_findings(targets, parameters(), deadline().share(20, 3s), record);
    record.follows_alarm = hang_watch_.is_hanging();
    return {std::move(targets), std::move(record)};
  }

  // Components are loaded only when there is something to report.
  const mca::Parameters& parameters() {
    if (!parameters_) {
      registry_ = mca::load_all_components(settings_, Deadline::after(mca::loading_time), mca::stay_silent);
      parameters_.emplace(settings_, registry_);
    }
    return *parameters_;
  }

  Deadline deadline() { return Deadline::after(std::chrono::seconds(parameters().integer(mca::declared::timeout))); }

  const mca::Settings& settings_;
  node::Roster roster_;
  HangWatch hang_watch_;
  mca::Registry registry_;
  std::optional<mca::Parameters> parameters_;
  // A termination whose processes may yet end well.
  std::optional<Capture> pending_;
  std::optional<Draft> draft_;
  bool is_pending_due_ = false;
  bool has_asked_for_baseline_ = false;
  std::optional<Deadline> teardown_end_;
  Deadline grace_ = Deadline::after({});
};

}  // namespace

void keep(safe::ScopedFd listener, const mca::Settings& settings) { Keeper(std::move(listener), settings).run(); }

}  // namespace rankstack::reporter
