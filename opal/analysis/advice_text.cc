#include "opal/analysis/advice_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "opal/analysis/rank_ranges.h"
#include "opal/analysis/verdict_text.h"

namespace rankstack::analysis {
namespace {

// By their stacks, which show this even where calls are not tracked.
struct RanksInMpi {
  std::vector<int> finalizing;
  std::vector<int> others;
};

RanksInMpi find_ranks_in_mpi(const JobView& view) {
  RanksInMpi found;
  for (const Group& group : view.groups) {
    if (group.path.empty()) continue;
    const std::string& call = view.steps[group.path.back()].function;
    if (!call.starts_with("MPI_") && !call.starts_with("MPI (")) continue;
    std::ranges::copy(group.ranks, std::back_inserter(call == "MPI_Finalize" ? found.finalizing : found.others));
  }
  return found;
}

// An uncaught exception in mpi4py, for one, takes a rank there.
std::string tell_of_early_finalize(const RanksInMpi& ranks) {
  if (ranks.finalizing.empty() || ranks.others.empty()) return {};
  return fmt::format(" {} had reached MPI_Finalize, with {} still in another MPI call.",
                     capitalized(name_ranks(ranks.finalizing)), name_ranks(ranks.others));
}

}  // namespace

std::string advise_on_health(std::span<const Sighting> shown, const JobView& view) {
  const RanksInMpi ranks = find_ranks_in_mpi(view);
  const bool is_blind = std::ranges::none_of(
      shown, [](const Sighting& each) { return each.process->mpi.has_value() || each.record->is_from_log; });
  std::string text = tell_of_early_finalize(ranks);
  if (is_blind && !(ranks.finalizing.empty() && ranks.others.empty()))
    text += " A hang would look the same, since MPI calls are not tracked; they are under rankstack run.";
  return text;
}

std::string advise_on_termination(const JobHang& hang, std::span<const Sighting> shown, const JobView& view) {
  std::vector<int> finished;
  for (const Sighting& each : shown) {
    const std::optional<int> rank = each.process->own_rank();
    if (rank && each.process->event.fate == record::Fate::finished) finished.push_back(*rank);
  }
  // No status is seen after MPI_Finalize.
  if (!finished.empty()) {
    return fmt::format(
        " {} had already left MPI_Finalize. A launcher also ends a job when such a rank exits with an error: see the "
        "job's output.",
        capitalized(name_ranks(finished)));
  }
  return hang.summary.empty() ? tell_of_early_finalize(find_ranks_in_mpi(view)) : " At that time, " + hang.summary;
}

std::string advise_on_missing_lines(std::span<const Sighting> shown, const JobView& view) {
  if (shown.empty() || shown[0].record->is_gpu_dump) return {};
  // A log's binaries may only be out of reach. One with rankstack's own words names its job's size.
  if (shown[0].record->is_from_log) {
    if (!view.steps.empty() || view.size) return {};
    return "the log has no stack; with opal_stacktrace_output=file, run rankstack report in the job's folder";
  }
  std::set<std::string> modules;
  for (const Group& group : view.groups) {
    for (const uint32_t index : group.path) {
      const Step& step = view.steps[index];
      if (step.line != 0) return {};
      if (!step.is_library && !step.site.empty()) modules.insert(step.site.substr(0, step.site.rfind("+0x")));
    }
  }
  const auto has_problem = [](const record::Module& module) { return !module.problem.empty(); };
  if (modules.empty() || std::ranges::any_of(shown[0].record->modules, has_problem)) return {};
  return fmt::format("lines need debug information for {}: build with -g, or install the debug package",
                     fmt::join(modules, ", "));
}

}  // namespace rankstack::analysis
