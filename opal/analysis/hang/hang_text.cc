#include "opal/analysis/hang/hang_text.h"

#include <fmt/format.h>

#include <map>
#include <ratio>
#include <set>

#include "opal/analysis/call_path.h"
#include "opal/analysis/rank_ranges.h"

namespace rankstack::analysis {
namespace {

using Ranks = std::vector<int>;

// Such as "ranks 1 and 3 wait".
std::string subject(const Ranks& ranks, const char* one, const char* many) {
  const std::string names = ranks.size() == 2 ? fmt::format("ranks {} and {}", ranks[0], ranks[1]) : name_ranks(ranks);
  return fmt::format("{} {}", names, ranks.size() == 1 ? one : many);
}

const char* pronoun(const Ranks& ranks) { return ranks.size() == 1 ? "it" : "them"; }

std::string describe_time(int64_t time_us) {
  const int64_t seconds = time_us / std::micro::den;
  if (seconds < 10) return fmt::format("{}.{} s", seconds, time_us / 100'000 % 10);
  if (seconds < 120) return fmt::format("{} s", seconds);
  return seconds < 7200 ? fmt::format("{} min", seconds / 60)
                        : fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

// After "has".
std::string_view doubt_about(const record::Mpi& mpi) {
  if (std::ranges::any_of(mpi.calls, &record::Call::is_polling)) return "only polled, and may yet do something else";
  if (mpi.is_active && std::ranges::any_of(mpi.calls, &record::Call::is_finalize))
    return "a callback or a thread that may yet send";
  if (mpi.is_active) return "a thread that may yet send";
  return mpi.has_lost_count ? "messages that could not be counted" : "";
}

class HangTeller {
 public:
  HangTeller(const Hang& hang, const RankTable& ranks) : hang_(hang), ranks_(ranks) {}

  std::string tell_of_deadlock() const {
    std::vector<std::string> parts;
    if (!hang_.on_cycles.empty()) parts.push_back(subject(hang_.on_cycles, "waits", "wait") + " for each other");
    if (!hang_.disagreeing.empty()) {
      parts.push_back(subject(hang_.disagreeing, "is in a collective on which the ranks disagree",
                              "are in collectives that disagree"));
    }
    const std::string finalizing = subject(hang_.finalizing, "is", "are") + " already in MPI_Finalize";
    if (const Ranks& abandoned = hang_.abandoned; !abandoned.empty()) {
      const std::string whom = hang_.finalizing.empty() ? (abandoned.size() == 1 ? " for itself" : ", each for itself")
                                                        : ", but " + finalizing;
      parts.push_back(subject(abandoned, "waits", "wait") + in_calls(abandoned) + whom);
    } else if (!hang_.finalizing.empty()) {
      parts.push_back(finalizing);
    }
    if (!hang_.behind.empty()) {
      parts.push_back(fmt::format("{} behind {}{}", subject(hang_.behind, "waits", "wait"), pronoun(hang_.ranks),
                                  in_calls(hang_.behind)));
    }
    return fmt::format("{}.", fmt::join(parts, "; "));
  }

  std::string tell_of_stall() const {
    std::map<std::pair<const char*, const char*>, Ranks> by_state;
    for (const int rank : hang_.ranks) by_state[state_of(rank)].push_back(rank);
    std::vector<std::string> parts;
    parts.reserve(by_state.size());
    for (const auto& [state, ranks] : by_state) parts.push_back(subject(ranks, state.first, state.second));
    std::ranges::sort(parts);
    std::string text = fmt::format("{}", fmt::join(parts, "; "));

    const Sighting& first = ranks_[place_of(hang_.ranks[0])];
    if (hang_.ranks.size() == 1 && !first.process->threads.empty()) {
      const std::vector<Step> path =
          call_path(*first.record, first.record->stacks[first.process->threads[0].stack], record::Fate::running);
      if (!path.empty()) text += ", in " + describe_innermost(path, 1);
    }
    if (hang_.behind.empty()) return text + '.';
    return fmt::format("{}; {} for {}{}, for {}.", text, subject(hang_.behind, "has waited", "have waited"),
                       pronoun(hang_.ranks), in_calls(hang_.behind), longest_wait(hang_.behind));
  }

  std::string tell_of_wait() const {
    std::map<std::string_view, Ranks> by_doubt;
    for (const int rank : hang_.ranks) by_doubt[doubt_about(*ranks_.mpi(place_of(rank)))].push_back(rank);
    std::string text =
        fmt::format("{}{} for {}, and no deadlock is proved", subject(hang_.ranks, "has waited", "have waited"),
                    in_calls(hang_.ranks), longest_wait(hang_.ranks));
    for (const auto& [doubt, ranks] : by_doubt) {
      if (!doubt.empty()) text += fmt::format("; {} {}", subject(ranks, "has", "have"), doubt);
    }
    return text + '.';
  }

 private:
  RankTable::Place place_of(int rank) const { return ranks_.find(rank).value_or(0); }

  std::pair<const char*, const char*> state_of(int rank) const {
    const record::Process& process = *ranks_[place_of(rank)].process;
    if (process.event.fate == record::Fate::stopped) return {"is stopped", "are stopped"};
    if (!process.mpi || process.event.fate == record::Fate::unresponsive) return {"does not answer", "do not answer"};
    if (!std::ranges::all_of(process.mpi->calls, &record::Call::has_returned))
      return {"is in a call that needs no other rank", "are in calls that need no other rank"};
    return {"is not waiting in MPI", "are not waiting in MPI"};
  }

  // Such as " in MPI_Barrier or MPI_Recv".
  std::string in_calls(const Ranks& ranks) const {
    constexpr size_t most = 3;
    std::set<std::string_view> functions;
    for (const int rank : ranks) {
      for (const record::Call& call : ranks_.mpi(place_of(rank))->calls) functions.insert(call.function);
    }
    return functions.size() > most ? " in MPI" : fmt::format(" in {}", fmt::join(functions, " or "));
  }

  std::string longest_wait(const Ranks& ranks) const {
    int64_t longest = 0;
    for (const int rank : ranks) {
      for (const record::Call& call : ranks_.mpi(place_of(rank))->calls) longest = std::max(longest, call.waited_us);
    }
    return (ranks.size() > 1 ? "up to " : "") + describe_time(longest);
  }

  const Hang& hang_;
  const RankTable& ranks_;
};

}  // namespace

std::string describe_hang(const Hang& hang, const RankTable& ranks) {
  const HangTeller teller(hang, ranks);
  std::string text;
  if (hang.kind == Hang::Kind::deadlock) text = teller.tell_of_deadlock();
  if (hang.kind == Hang::Kind::stalled) text = teller.tell_of_stall();
  if (hang.kind == Hang::Kind::waiting) text = teller.tell_of_wait();
  for (const std::string& near_miss : hang.near_misses) text += ' ' + near_miss;
  return text;
}

std::string describe_passed_hang(const record::Alarm& alarm) {
  return fmt::format("a rank was in one MPI call for {} s, but none of those that were captured is waiting.",
                     alarm.timeout);
}

}  // namespace rankstack::analysis
