#include "opal/reporter/roll_call.h"

#include <algorithm>

#include "opal/capture/survivors.h"

namespace rankstack::reporter {
namespace {

using namespace std::chrono_literals;
using node::Member;
using node::Roster;
using node::Survey;
using record::Fate;
using safe::Deadline;

Survey take_survey(Roster& roster) {
  Survey survey = roster.survey();
  // Hydra kills the other ranks at once, and they should be seen to go.
  const auto moment = Deadline::after(roster.vanished.empty() ? 0ms : 20ms);
  const auto end = Deadline::after(node::sampling_time + 200ms);
  for (bool is_waiting = true; is_waiting;) {
    is_waiting = survey.collect(end) || !moment.passed();
    roster.listen(Deadline::after(is_waiting ? 1ms : 0ms));
    for (const Member& member : roster.members) {
      // Its own sample is the better one.
      is_waiting |=
          member.has_had_sigterm && member.fate == Fate::running && !roster.is_terminating(member) && !end.passed();
      const auto entry = std::ranges::find(survey.others, member.key(), &node::RollEntry::key);
      if (entry != survey.others.end()) entry->fate = roster.is_terminating(member) ? Fate::terminated : member.fate;
    }
  }
  return survey;
}

bool has_launcher_begun_to_kill(const Roster& roster) {
  return !roster.terminations.empty() || std::ranges::none_of(roster.members, [](const Member& member) {
    return member.fate == Fate::running && !member.has_had_sigterm && !member.vitals.state().is_dying;
  });
}

// Hydra kills all ranks when one has died, and also when mpiexec ends, as at its time limit. In the first case its
// proxy waits for the streams that the keeper holds.
bool has_launcher_gone(const node::Identity& identity) {
  for (const auto end = Deadline::after(200ms); identity.proxy_pid != 0 && !end.passed(); safe::sleep_for(2ms)) {
    if (!process::state_of(identity.proxy_pid).can_answer()) return true;
  }
  return false;
}

void add_vanished(Roster& roster, Survey& survey, bool is_loss, capture::Targets& targets) {
  if (roster.vanished.empty()) return;
  const Member& first = *roster.vanished.front();
  const node::Identity& identity = first.joined.request->identity;
  const bool is_spared = !has_launcher_begun_to_kill(roster);
  // A SIGTERM shows that the launcher is only now setting about the others.
  const bool is_outlived =
      is_spared || !roster.terminations.empty() || std::ranges::any_of(roster.members, &Member::has_had_sigterm);
  const bool is_launchers_doing = is_loss && !is_outlived && first.end.cause.empty() && has_launcher_gone(identity);
  roster.listen(Deadline::after({}));

  for (Member* member : roster.vanished) {
    const bool went_by_itself = is_spared || (!identity.is_killed_at_once && !is_outlived);
    const bool is_cause = is_loss && !is_launchers_doing && (member == &first || went_by_itself);
    const bool has_stacks =
        roster.is_terminating(*member) || std::ranges::any_of(survey.samples, [&](const auto& sample) {
          return key_of(*sample.request) == member->key();
        });
    if (!is_cause && has_stacks) continue;
    survey.forget(member->key());

    capture::Target& target = targets.emplace_back(
        node::Caller{std::make_unique<node::Request>(*member->joined.request), std::move(member->joined.attachments)});
    record::Event& event = target.request.event = member->end.event;
    if (is_cause) {
      event.is_with_whole_node = event.fate == Fate::lost && !is_outlived && member->end.cause.empty();
      target.cause = member->end.cause;
      target.remark = member->end.last_seen;
    } else if (event.fate != Fate::terminated) {
      event.fate = member->has_had_sigterm || is_launchers_doing ? Fate::terminated : Fate::killed;
      if (member->has_had_sigterm) event.signal.number = SIGTERM;
    }
    member->fate = event.fate;
  }
}

void add_terminated(Roster& roster, Survey& survey, capture::Targets& targets) {
  for (node::Termination& termination : roster.terminations) {
    survey.forget(termination.key);
    std::optional<node::Caller> sample = std::exchange(termination.sample, std::nullopt);
    if (!sample) continue;
    const int rank = sample->request->identity.rank;
    const bool is_script = std::ranges::any_of(roster.members, [&](const Member& member) {
      return member.joined.request->identity.rank == rank && member.fate != Fate::finished &&
             member.key() != termination.key;
    });
    if (!is_script) {
      targets.emplace_back(std::move(*sample));
      continue;
    }
    // The script that started a rank has had the signal too, or in its place.
    for (node::Caller& survivor : survey.samples) {
      if (survivor.request->identity.rank != rank) continue;
      survivor.request->event = sample->request->event;
      for (const auto stream : {node::stdout_fd, node::stderr_fd}) {
        survivor.attachments[stream] = std::move(sample->attachments[stream]);
      }
    }
  }
}

}  // namespace

void call_roll(Roster& roster, bool is_loss, capture::Targets& targets) {
  Survey survey = take_survey(roster);
  add_vanished(roster, survey, is_loss, targets);
  add_terminated(roster, survey, targets);
  if (!roster.members.empty()) {
    capture::add_survivors(survey, roster.members.front().joined.request->identity, targets, Deadline::after(2s));
  }
  const bool has_loss = is_loss && roster.vanished.front()->fate != Fate::terminated;
  for (capture::Target& target : targets) {
    if (is_loss && !has_loss && target.request.event.fate == Fate::running)
      target.request.event.fate = Fate::terminated;
    target.request.event.is_consequence = has_loss && target.request.event.fate == Fate::terminated;
  }
}

}  // namespace rankstack::reporter
