#include "opal/analysis/verdict_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "opal/analysis/advice_text.h"
#include "opal/analysis/rank_ranges.h"

namespace rankstack::analysis {
namespace {

using record::Fate;

std::string signal_of(const record::Event& event) {
  const int number = event.signal.number;
  return number == 0 ? "" : fmt::format(" (signal {}, {})", number, safe::describe_signal(number));
}

std::vector<int> ranks_of(std::span<const Sighting> sightings) {
  std::set<int> ranks;
  for (const Sighting& sighting : sightings) {
    if (const auto rank = sighting.process->own_rank()) ranks.insert(*rank);
  }
  return {ranks.begin(), ranks.end()};
}

std::string sentence(std::string text) { return capitalized(std::move(text)) + '.'; }

// Such as "rank 2 on n17".
std::string name_processes(std::span<const Sighting> sightings) {
  const std::vector<int> ranks = ranks_of(sightings);
  const record::Process& first = *sightings[0].process;
  const auto nameless =
      std::ranges::count_if(sightings, [](const Sighting& each) { return !each.process->own_rank(); });
  std::string text = ranks.empty() ? "" : name_ranks(ranks);
  if (sightings.size() == 1 && nameless == 1) {
    text = first.pid != 0 ? fmt::format("process {}", first.pid) : "a process";
    if (first.is_child) text += fmt::format(", a child of rank {},", first.rank.value_or(0));
  } else if (nameless != 0) {
    text +=
        fmt::format("{}{} process{} of unknown rank", text.empty() ? "" : " and ", nameless, nameless == 1 ? "" : "es");
  }
  std::set<std::string_view> hosts;
  for (const Sighting& sighting : sightings) hosts.insert(sighting.record->host);
  if (hosts.size() > 1) return fmt::format("{} on {} nodes", text, hosts.size());
  return hosts.begin()->empty() ? text : fmt::format("{} on {}", text, *hosts.begin());
}

// Such as "ranks 0-3 on n1 were terminated (signal 15, Terminated)".
std::string tell_briefly(std::span<const Sighting> sightings) {
  std::string event = describe_event(*sightings[0].process);
  if (sightings.size() > 1 && event.starts_with("was ")) event.replace(0, 3, "were");
  return name_processes(sightings) + ' ' + event;
}

std::string tell_of(std::span<const Sighting> sightings, size_t places) {
  const record::Process& first = *sightings[0].process;
  const record::Record& record = *sightings[0].record;
  const bool are_alike = std::ranges::all_of(sightings, [&](const Sighting& each) {
    return each.process->event.status == first.event.status &&
           each.process->event.signal.number == first.event.signal.number &&
           each.process->event.is_fatal_error == first.event.is_fatal_error;
  });
  std::string text = tell_briefly(sightings);
  if (record::is_own_doing(first.event.fate) && (!are_alike || places > 1)) {
    text = fmt::format("{} failed in {} ways; {}", name_processes(sightings), std::max<size_t>(places, 2),
                       tell_briefly(sightings.first(1)));
  }

  const bool are_in_one_place = places == 1 && std::ranges::none_of(sightings, [](const Sighting& each) {
                                  return each.process->threads.empty();
                                });
  if (!first.threads.empty() && (record::is_own_doing(first.event.fate) || are_in_one_place)) {
    std::vector<Step> path = call_path(record, record.stacks[first.threads[0].stack], first.event.fate);
    // The event has named that call.
    const bool is_named =
        first.event.fate == Fate::exited || (first.event.fate == Fate::abort && !first.event.is_fatal_error);
    while (is_named && !path.empty() && path.back().is_library) path.pop_back();
    if (!path.empty()) text += " in " + describe_innermost(path, 1);
  }
  const bool have_one_cause =
      std::ranges::all_of(sightings, [&](const Sighting& each) { return each.process->cause == first.cause; });
  if (!first.cause.empty())
    text += (have_one_cause ? "" : "; for " + name_processes(sightings.first(1))) + ": " + first.cause;
  if (!first.remark.empty()) text += "; " + first.remark;
  return sentence(text);
}

std::string tell_how_hang_ended(const JobHang& hang, std::span<const Sighting> causes) {
  if (hang.alarm != nullptr && hang.alarm->ends_job) return " The watchdog ended the job.";
  if (causes.empty()) return {};
  const bool are_all_terminated = causes[0].process->event.fate == Fate::terminated;
  return " Later, " + tell_briefly(are_all_terminated ? causes : causes.first(1)) + '.';
}

std::string tell_of_health(std::span<const Sighting> shown, const JobView& view) {
  const auto with_fate = [&](Fate fate) {
    std::vector<Sighting> found;
    std::ranges::copy_if(shown, std::back_inserter(found),
                         [&](const Sighting& each) { return each.process->event.fate == fate; });
    return found;
  };
  if (!shown.empty() && shown[0].record->is_from_log) {
    return fmt::format("The log has the stacks of {}, and does not say that anything failed.", name_processes(shown));
  }
  std::string text = "Nothing has failed.";
  if (const auto running = with_fate(Fate::running); !running.empty()) {
    const size_t places = std::ranges::count_if(view.groups, [](const Group& group) { return group.state.empty(); });
    text += ' ' + sentence(fmt::format(
                      "{} {} running, {}in {} place{}", name_processes(running), running.size() == 1 ? "is" : "are",
                      view.are_groups_of_threads ? "with threads " : "", places, places == 1 ? "" : "s"));
  }
  for (const auto& [fate, one, many] : {std::tuple(Fate::stopped, "is stopped", "are stopped"),
                                        std::tuple(Fate::unresponsive, "does not answer", "do not answer")}) {
    if (const auto found = with_fate(fate); !found.empty()) {
      text += ' ' + sentence(fmt::format("{} {}", name_processes(found), found.size() == 1 ? one : many));
    }
  }
  return text;
}

}  // namespace

std::string capitalized(std::string text) {
  if (text[0] >= 'a' && text[0] <= 'z') text[0] = static_cast<char>(text[0] - 'a' + 'A');
  return text;
}

std::string_view kind_of_cause(std::string_view cause) {
  return cause.substr(0, std::min({cause.find(": "), cause.find(", "), cause.find("; ")}));
}

std::string state_in_hang(Hang::Kind kind) {
  if (kind == Hang::Kind::stalled) return "others are waiting for this";
  return kind == Hang::Kind::deadlock ? "deadlocked" : "waiting";
}

std::string describe_event(const record::Process& process) {
  const record::Event& event = process.event;
  const auto with = [&](const char* name) {
    return event.status ? fmt::format(" with {} {}", name, *event.status) : "";
  };
  switch (event.fate) {
    case Fate::crash: return "crashed" + signal_of(event);
    case Fate::abort: return (event.is_fatal_error ? "hit a fatal MPI error" : "called MPI_Abort") + with("code");
    case Fate::exited: return "exited" + with("status") + (event.is_after_gpu_failure ? "" : " without MPI_Finalize");
    case Fate::lost: return "vanished" + signal_of(event);
    case Fate::terminated: return "was terminated" + signal_of(event);
    case Fate::unresponsive: return "did not answer";
    default: return std::string(record::name_of(event.fate));
  }
}

std::string state_of(const record::Process& process, bool is_cause) {
  const record::Event& event = process.event;
  const bool is_bystander =
      !is_cause && (event.fate == Fate::running || event.fate == Fate::terminated || event.is_consequence);
  if (is_bystander && !process.threads.empty()) return {};
  std::string state = describe_event(process);
  if (process.is_child) state = fmt::format("a child of rank {} {}", process.rank.value_or(0), state);
  if (record::is_own_doing(event.fate) && !is_cause && !process.is_child) state += ", but not first";
  if (!process.cause.empty()) state += ": " + process.cause;
  if (!record::is_failure(event.fate) && !process.remark.empty()) state += ": " + process.remark;
  return state;
}

Verdict state_verdict(std::span<const Sighting> causes, const JobHang& hang, std::span<const Sighting> shown,
                      const JobView& view) {
  Verdict verdict{.ranks = ranks_of(causes)};
  if (hang.is_verdict) {
    verdict = {hang.hang.name(), hang.hang.ranks, capitalized(hang.summary), hang.hang.cycle};
    verdict.summary += tell_how_hang_ended(hang, causes);
  } else if (!shown.empty() && shown[0].record->is_gpu_dump) {
    if (!causes.empty()) verdict.kind = record::name_of(Fate::crash);
    verdict.summary = causes.empty() ? "The GPU core dump has no fault in it." : causes[0].process->cause + '.';
  } else if (causes.empty()) {
    verdict.summary = tell_of_health(shown, view) + advise_on_health(shown, view);
  } else {
    const Sighting& first = causes[0];
    verdict.kind = record::name_of(first.process->event.fate);
    verdict.summary =
        tell_of(causes, view.groups.size() == 1 ? 1 : std::ranges::count_if(view.groups, &Group::is_cause));
    if (first.process->event.is_consequence) {
      verdict.summary += " That is how MPI ends a rank when another has died or cannot be reached.";
    } else if (first.process->event.is_with_whole_node && !view.unheard.empty()) {
      verdict.summary +=
          " No rank of its node outlived it, so the launcher may have killed it for a failure elsewhere.";
    }
    if (first.process->event.fate == Fate::terminated) verdict.summary += advise_on_termination(hang, shown, view);
  }
  for (const NodeFindings& node : view.nodes) {
    if (node.has_fault()) verdict.faulty_nodes.push_back(node.host);
  }
  if (!verdict.faulty_nodes.empty())
    verdict.summary += " There is a fault on " + name_hosts(verdict.faulty_nodes) + '.';
  std::vector<int> missing = view.killed;
  missing.insert(missing.end(), view.unheard.begin(), view.unheard.end());
  if (!missing.empty()) {
    verdict.summary += ' ' + sentence(name_ranks(missing) + (missing.size() == 1 ? " was" : " were") + " not captured");
  }
  return verdict;
}

}  // namespace rankstack::analysis
