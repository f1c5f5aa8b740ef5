#include "opal/analysis/hang/near_misses.h"

#include <fmt/format.h>

#include <set>

#include "opal/analysis/hang/call_rows.h"
#include "opal/analysis/rank_ranges.h"

namespace rankstack::analysis {
namespace {

std::string describe(const Disagreement& disagreement, const record::Mpi& mpi, const record::Operation& operation) {
  constexpr std::array kinds{"operation", "root", "size"};
  constexpr size_t most_sides = 4;
  std::vector<std::pair<std::string, std::vector<int>>> sides(disagreement.sides.begin(), disagreement.sides.end());
  std::ranges::sort(sides, {},
                    [](const auto& side) { return std::pair(side.second.size(), std::ranges::min(side.second)); });
  std::vector<std::string> parts;
  for (const auto& [side, ranks] : std::span(sides).first(std::min(sides.size(), most_sides))) {
    parts.push_back(fmt::format("{} for {}", side, name_ranks(ranks)));
  }
  if (sides.size() > most_sides) parts.emplace_back("...");
  const bool is_of_operation = disagreement.kind == Disagreement::Kind::operation;
  return fmt::format("The collectives differ in {}: number {} on {} is {}{}.",
                     kinds[static_cast<size_t>(disagreement.kind)], operation.posting.number,
                     name_communicator(mpi, operation.posting.communicator),
                     is_of_operation ? "" : operation.function + " with ", fmt::join(parts, ", but "));
}

std::string describe(const Matcher::Stray& stray, const record::Mpi& mpi, int receiver,
                     const record::Posting& receive) {
  if (stray.envelope.communicator == receive.communicator) {
    return fmt::format("The tags differ: rank {} sent tag {} to rank {}, which waits for tag {}.", stray.sender,
                       stray.envelope.tag, receiver, receive.tag);
  }
  return fmt::format("The communicators differ: rank {} sent tag {} on {} to rank {}, which waits on {}.", stray.sender,
                     stray.envelope.tag, name_communicator(mpi, stray.envelope.communicator), receiver,
                     name_communicator(mpi, receive.communicator));
}

}  // namespace

std::vector<std::string> describe_near_misses(const RankTable& ranks, const Matcher& matcher,
                                              std::span<const Waits::Obstacle> obstacles) {
  constexpr size_t most = 2;
  std::vector<std::string> sentences;
  std::set<const Disagreement*> told;
  for (const auto& [place, operation, node, disagreement] : obstacles) {
    if (sentences.size() == most) break;
    const record::Mpi& mpi = *ranks.mpi(place);
    if (disagreement != nullptr && told.insert(disagreement).second)
      sentences.push_back(describe(*disagreement, mpi, *operation));
    if (!is_reception(operation->posting.need)) continue;
    if (const auto stray = matcher.find_near_miss(place, operation->posting)) {
      std::string sentence = describe(*stray, mpi, ranks.rank(place), operation->posting);
      if (std::ranges::count(sentences, sentence) == 0) sentences.push_back(std::move(sentence));
    }
  }
  return sentences;
}

}  // namespace rankstack::analysis
