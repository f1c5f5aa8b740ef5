#include "opal/analysis/hang/call_rows.h"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "opal/analysis/call_path.h"
#include "opal/analysis/rank_ranges.h"

namespace rankstack::analysis {
namespace {

using record::Need;

std::string number_or_any(int number, const char* any) { return number == record::any ? any : std::to_string(number); }

std::string describe(const record::Mpi& mpi, const record::Operation& operation) {
  const record::Posting& posting = operation.posting;
  std::vector<std::string> parts;
  const bool is_access = posting.need == Need::lock || posting.need == Need::target;
  const bool is_message = analysis::is_message(posting);
  const bool is_outgoing = operation.function.find("end") != std::string::npos && !is_reception(posting.need);
  if (posting.peer != record::none) {
    const char* role = is_access ? "target" : "root";
    if (is_message) role = is_outgoing ? "to" : "from";
    parts.push_back(fmt::format("{} {}", role, number_or_any(posting.peer, is_access ? "all" : "any rank")));
  }
  if (is_message) parts.push_back(posting.tag == record::any ? "any tag" : fmt::format("tag {}", posting.tag));
  if (posting.need == Need::lock) parts.emplace_back(posting.tag == 1 ? "exclusive" : "shared");
  if (posting.communicator != 0) parts.push_back(name_communicator(mpi, posting.communicator));
  if (!is_message && posting.number != 0) parts.push_back(fmt::format("collective {}", posting.number));
  if (posting.bytes >= 0) parts.push_back(fmt::format("{} byte{}", posting.bytes, posting.bytes == 1 ? "" : "s"));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe(const record::Mpi& mpi, const record::Call& call, const Hang& hang) {
  constexpr size_t most_shown = 2;
  std::vector<const record::Operation*> shown;
  shown.reserve(call.operations.size());
  for (const record::Operation& operation : call.operations) shown.push_back(&operation);
  // Only those that are most to blame.
  const auto blame_of = [&](const record::Operation* operation) {
    const auto found = hang.obstacles.find(operation);
    return found == hang.obstacles.end() ? 0 : 1 + static_cast<int>(found->second);
  };
  // Both halves of an exchange are needed to see that its peers are the wrong way round.
  const int most_blame =
      shown.size() > 1 && shown[0]->function != call.function ? blame_of(std::ranges::max(shown, {}, blame_of)) : 0;
  std::erase_if(
      shown, [&](const record::Operation* operation) { return most_blame != 0 && blame_of(operation) != most_blame; });
  shown.resize(std::min(shown.size(), most_shown));

  std::vector<std::string> parts;
  for (const record::Operation* operation : shown) {
    const std::string text = describe(mpi, *operation);
    parts.push_back(operation->function == call.function ? text : fmt::format("for {} {}", operation->function, text));
  }
  if (call.has_more) {
    parts.emplace_back(shown.empty() ? "requests that are not tracked" : "and more");
  } else if (shown.size() < call.operations.size()) {
    parts.push_back(fmt::format("and {} more", call.operations.size() - shown.size()));
  }
  return fmt::format("{}{}", call.is_polling ? "(polling) " : "", fmt::join(parts, "; "));
}

class RowMaker {
 public:
  explicit RowMaker(const Hang& hang) : hang_(hang) {
    for (const int rank : hang.cycle) place_in_cycle_.emplace(rank, place_in_cycle_.size());
  }

  void add(const Sighting& sighting) {
    const record::Process& process = *sighting.process;
    const std::optional<int> rank = process.own_rank();
    if (!rank || !process.mpi) return;
    const bool is_cause = process.event.is_own_failure() || std::ranges::binary_search(hang_.ranks, *rank);
    for (const record::Call& call : process.mpi->calls) {
      join({{*rank},
            call.function,
            describe(*process.mpi, call, hang_),
            place_of(sighting, call),
            is_cause,
            &*process.mpi,
            &call});
    }
  }

  // A log's last word on each rank counts.
  void add_told(std::span<const Sighting> sightings) {
    std::map<int, const record::Told::Call*> last;
    const record::Record* before = nullptr;
    for (const Sighting& sighting : sightings) {
      if (std::exchange(before, sighting.record) == sighting.record) continue;
      for (const record::Told::Call& call : sighting.record->told.calls) {
        for (const int rank : call.ranks) {
          const record::Told::Call*& known = last[rank];
          // The node that gave the verdict has told of it already, and with its place.
          if (known == nullptr || known->details != call.details || !call.place.empty()) known = &call;
        }
      }
    }
    for (const auto& [rank, found] : last) {
      const record::Told::Call& call = *found;
      join({{rank}, call.function, call.details, call.place, std::ranges::binary_search(hang_.ranks, rank)});
    }
  }

  std::vector<CallRow> finish() {
    std::vector<std::tuple<size_t, bool, size_t, int, size_t>> order;
    for (CallRow& row : rows_) {
      sort_once_each(row.ranks);
      size_t in_cycle = SIZE_MAX;
      for (const int rank : row.ranks) {
        if (const auto found = place_in_cycle_.find(rank); found != place_in_cycle_.end())
          in_cycle = std::min(in_cycle, found->second);
      }
      order.emplace_back(in_cycle, !row.is_cause, row.ranks.size(), row.ranks[0], order.size());
    }
    std::ranges::sort(order);
    std::vector<CallRow> sorted;
    sorted.reserve(rows_.size());
    for (const auto& entry : order) sorted.push_back(std::move(rows_[std::get<4>(entry)]));
    return sorted;
  }

 private:
  void join(CallRow row) {
    const auto [known, is_new] = row_of_.try_emplace(
        fmt::format("{}\n{}\n{}\n{:d}", row.function, row.details, row.place, row.is_cause), rows_.size());
    if (is_new) return rows_.push_back(std::move(row));
    rows_[known->second].ranks.push_back(row.ranks[0]);
  }

  // Between two polls, a thread is at some other line.
  std::string place_of(const Sighting& sighting, const record::Call& call) {
    const auto& threads = sighting.process->threads;
    const auto thread = std::ranges::find(threads, call.thread, &record::Thread::id);
    if (thread == threads.end()) return {};
    const record::Stack& stack = sighting.record->stacks[thread->stack];
    const auto [known, is_new] = calls_of_stacks_.try_emplace(&stack);
    auto& [function, place] = known->second;
    if (is_new) {
      const std::vector<Step> path = call_path(*sighting.record, stack, record::Fate::running);
      if (const Step* own = innermost_with_line(path)) place = fmt::format("{}:{}", own->file, own->line);
      if (!path.empty() && path.back().is_library) function = path.back().function;
    }
    return function == call.function || (!call.is_polling && function.starts_with("MPI")) ? place : "";
  }

  const Hang& hang_;
  std::unordered_map<int, size_t> place_in_cycle_;
  std::vector<CallRow> rows_;
  std::unordered_map<std::string, size_t> row_of_;
  std::unordered_map<const record::Stack*, std::pair<std::string, std::string>> calls_of_stacks_;  // function and place
};

}  // namespace

std::string name_communicator(const record::Mpi& mpi, uint64_t id) {
  const record::Communicator* communicator = find_communicator(mpi, id);
  if (communicator == nullptr) return "a communicator that has been freed";
  const std::string& maker = communicator->made_by;
  const char* noun = maker.starts_with("MPI_Win_") ? "window" : "communicator";
  if (maker.starts_with("MPI_File_")) noun = "file";
  if (!communicator->name.empty()) return fmt::format("{} \"{}\"", noun, communicator->name);
  return fmt::format("{} from {} ({} rank{})", noun, maker, communicator->size, communicator->size == 1 ? "" : "s");
}

std::vector<CallRow> make_call_rows(std::span<const Sighting> sightings, const Hang& hang) {
  RowMaker maker(hang);
  for (const Sighting& sighting : sightings) maker.add(sighting);
  maker.add_told(sightings);
  return maker.finish();
}

}  // namespace rankstack::analysis
