#include "opal/analysis/job_view.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "opal/analysis/advice_text.h"
#include "opal/analysis/first_cause.h"
#include "opal/analysis/rank_ranges.h"
#include "opal/analysis/verdict_text.h"

namespace rankstack::analysis {
namespace {

using record::Fate;

bool has_whole_stack(const Sighting& sighting) {
  const auto& threads = sighting.process->threads;
  return !threads.empty() && sighting.record->stacks[threads[0].stack].stopped.empty();
}

bool has_stack(const Sighting& sighting) {
  const auto& threads = sighting.process->threads;
  return !threads.empty() && !sighting.record->stacks[threads[0].stack].frames.empty();
}

void sort_odd_first(std::vector<Group>& groups) {
  for (Group& group : groups) sort_once_each(group.ranks);
  std::ranges::stable_sort(groups, {}, [](const Group& group) {
    const bool is_notable = !group.state.empty() && group.state != finished_state;
    return std::tuple(!group.is_cause, !is_notable, group.count, group.ranks.empty() ? -1 : group.ranks[0]);
  });
}

class ViewMaker {
 public:
  explicit ViewMaker(std::span<const record::Record> records)
      : records_(records), causes_(find_first_failures(records)), hang_(find_job_hang(records, causes_)) {
    if (hang_.is_verdict) {
      for (const Sighting& sighting : hang_.basis) is_basis_.insert(sighting.process);
      return;
    }
    hang_.hang = {};
    for (const Sighting& cause : causes_) is_cause_.insert(cause.process);
    // At a time limit, no rank stands out for having been terminated.
    marks_causes_ =
        causes_.empty() || causes_[0].process->event.fate != Fate::terminated || has_running(*causes_[0].record);
  }

  JobView make() {
    describe_job();
    const std::vector<Sighting> shown = choose_sightings();
    view_.are_groups_of_threads =
        causes_.size() <= 1 && std::ranges::none_of(shown, [](const Sighting& each) { return !!each.process->rank; });
    for (const Sighting& sighting : shown) add(sighting);
    sort_odd_first(view_.groups);
    sort_odd_first(view_.other_threads);
    std::ranges::sort(view_.killed);
    view_.calls = make_call_rows(shown, hang_.hang);
    view_.verdict = state_verdict(causes_, hang_, shown, view_);
    if (std::string note = advise_on_missing_lines(shown, view_); !note.empty()) view_.notes.push_back(std::move(note));
    if (!hang_.is_verdict && !causes_.empty() && causes_[0].process->event.is_own_failure()) view_.failure = causes_[0];
    return std::move(view_);
  }

 private:
  void describe_job() {
    std::set<std::string> hosts;
    std::set<std::string> notes;
    for (const record::Record& record : records_) {
      view_.job = record.job;
      view_.size = std::max(view_.size, record.size);
      if (!record.host.empty()) hosts.insert(record.host);
      notes.insert(record.notes.begin(), record.notes.end());
      for (const record::Module& module : record.modules) {
        if (!module.problem.empty())
          notes.insert("debug information is missing for " + module.path + ": " + module.problem);
      }
    }
    view_.hosts.assign(hosts.begin(), hosts.end());
    view_.nodes = findings_by_node(records_);
    view_.notes.assign(notes.begin(), notes.end());
  }

  // A rank may be in several records: as a survivor, say, and then with a crash of its own.
  std::vector<Sighting> choose_sightings() {
    const auto worth = [&](const Sighting& sighting) {
      return std::tuple(marks_causes_ && is_cause_.contains(sighting.process), is_basis_.contains(sighting.process),
                        sighting.process->event.is_own_failure(), has_stack(sighting), has_whole_stack(sighting));
    };
    std::vector<Sighting> shown;
    std::unordered_map<int, size_t> place_of_rank;
    for (const record::Record& record : records_) {
      for (const record::Process& process : record.processes) {
        const Sighting sighting{&record, &process};
        const std::optional<int> rank = process.own_rank();
        const size_t place = rank ? place_of_rank.try_emplace(*rank, shown.size()).first->second : shown.size();
        if (place == shown.size()) shown.push_back(sighting);
        if (worth(sighting) >= worth(shown[place])) shown[place] = sighting;
      }
    }
    // Those that have no rank may be any of the missing ones.
    if (std::ranges::any_of(shown, [](const Sighting& each) { return !each.process->rank; })) return shown;
    for (int rank = 0; rank < view_.size.value_or(0); ++rank) {
      if (!place_of_rank.contains(rank)) view_.unheard.push_back(rank);
    }
    return shown;
  }

  void add(const Sighting& sighting) {
    if (sighting.record->is_gpu_dump) return add_warps(sighting);
    const record::Process& process = *sighting.process;
    const bool is_cause = marks_causes_ && is_cause_.contains(&process);
    const Fate fate = process.event.fate;
    const bool is_torn_down =
        fate == Fate::killed || process.event.is_with_whole_node || (fate == Fate::terminated && !has_stack(sighting));
    if (const auto rank = process.own_rank(); rank && !is_cause && is_torn_down) return view_.killed.push_back(*rank);

    const bool is_blamed_for_hang =
        process.own_rank() && std::ranges::binary_search(hang_.hang.ranks, *process.own_rank());
    std::string state = state_of(process, is_cause);
    if (is_blamed_for_hang && state.empty()) state = state_in_hang(hang_.hang.kind);
    Group& group = join(view_.groups, sighting, process.threads.empty() ? nullptr : process.threads.data(), state);
    group.is_cause |= is_cause || is_blamed_for_hang;
    for (size_t index = 1; index < process.threads.size(); ++index) {
      join(view_.are_groups_of_threads ? view_.groups : view_.other_threads, sighting, &process.threads[index], {});
    }
  }

  void add_warps(const Sighting& dump) {
    view_.are_threads_warps = true;
    for (const record::Thread& warp : dump.process->threads)
      join(view_.groups, dump, &warp, warp.exception).is_cause = true;
  }

  Group& join(std::vector<Group>& groups, const Sighting& sighting, const record::Thread* thread,
              const std::string& state) {
    const record::Process& process = *sighting.process;
    const bool is_first = thread == nullptr || thread == process.threads.data();
    const Fate fate = is_first && process.event.is_own_failure() ? process.event.fate : Fate::running;
    const size_t shape = shape_of(sighting, thread, fate, fate == Fate::abort && !process.event.is_fatal_error);
    // An address or a depth in the cause must not split a group.
    const size_t cause_start = process.cause.empty() || !is_first ? std::string::npos : state.find(process.cause);
    const std::string general_state =
        cause_start == std::string::npos ? state : state.substr(0, cause_start + kind_of_cause(process.cause).size());
    const auto [known, is_new] = group_of_.try_emplace({&groups, shape, general_state}, groups.size());
    if (is_new) groups.push_back({.path = shapes_[shape]->first, .state = state, .incomplete = shapes_[shape]->second});
    Group& group = groups[known->second];
    if (group.state != state) group.state = general_state;
    ++group.count;
    if (const auto rank = process.own_rank()) group.ranks.push_back(*rank);
    constexpr size_t most_names = 4;
    const bool is_named = (view_.are_groups_of_threads || !is_first) && thread != nullptr && !thread->name.empty();
    if (is_named && group.threads.size() < most_names && std::ranges::count(group.threads, thread->name) == 0) {
      group.threads.push_back(thread->name);
    }
    return group;
  }

  // The path of a stack and why it is incomplete, as an index. It is worked out once for each stack of a record.
  size_t shape_of(const Sighting& sighting, const record::Thread* thread, Fate fate, bool calls_abort) {
    const record::Stack* stack = thread != nullptr ? &sighting.record->stacks[thread->stack] : nullptr;
    const auto [known, is_new] = shape_of_stack_.try_emplace({stack, fate, calls_abort});
    if (!is_new) return known->second;

    Shape shape;
    if (stack != nullptr) {
      std::vector<Step> steps = call_path(*sighting.record, *stack, fate);
      // Open MPI's MPI_Abort leaves no frame.
      if (calls_abort && !steps.empty()) {
        if (steps.back().is_library) steps.pop_back();
        steps.push_back({.function = "MPI_Abort", .is_library = true});
      }
      for (Step& step : steps) {
        const auto [index, is_new_step] = index_of_step_.try_emplace(step, view_.steps.size());
        if (is_new_step) view_.steps.push_back(std::move(step));
        shape.first.push_back(index->second);
      }
      shape.second = stack->stopped;
    }
    const auto [index, is_new_shape] = index_of_shape_.try_emplace(std::move(shape), shapes_.size());
    if (is_new_shape) shapes_.push_back(&index->first);
    return known->second = index->second;
  }

  using Shape = std::pair<std::vector<uint32_t>, std::string>;

  std::span<const record::Record> records_;
  std::vector<Sighting> causes_;
  JobHang hang_;
  std::unordered_set<const record::Process*> is_cause_;
  std::unordered_set<const record::Process*> is_basis_;
  bool marks_causes_ = false;
  JobView view_;
  std::map<Step, uint32_t> index_of_step_;
  std::map<Shape, size_t> index_of_shape_;
  std::vector<const Shape*> shapes_;
  std::map<std::tuple<const record::Stack*, Fate, bool>, size_t> shape_of_stack_;
  std::map<std::tuple<const void*, size_t, std::string>, size_t> group_of_;
};

}  // namespace

JobView make_view(std::span<const record::Record> records) { return ViewMaker(records).make(); }

}  // namespace rankstack::analysis
