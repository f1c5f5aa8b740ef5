#include "opal/render/call_text.h"

#include <fmt/format.h>

#include "opal/analysis/rank_ranges.h"

namespace rankstack::render {
namespace {

constexpr size_t most_stops = 8;

}  // namespace

std::vector<std::string> call_lines(std::span<const analysis::CallRow> rows, size_t most_lines) {
  const std::span shown = rows.first(rows.size() > most_lines ? most_lines - 1 : rows.size());
  // One long entry must not push all the others aside.
  const auto width_of = [&](size_t widest, const auto& text_of) {
    size_t width = 0;
    for (const analysis::CallRow& row : shown) {
      if (const size_t size = text_of(row).size(); size <= widest) width = std::max(width, size);
    }
    return width;
  };
  const size_t ranks_width = width_of(24, [](const auto& row) { return analysis::name_ranks(row.ranks); });
  const size_t function_width = width_of(32, [](const auto& row) { return row.function; });
  const size_t details_width = width_of(80, [](const auto& row) { return row.details; });

  std::vector<std::string> lines;
  for (const analysis::CallRow& row : shown) {
    std::string& line =
        lines.emplace_back(fmt::format("  {:{}}  {:{}} {:{}}   {}", analysis::name_ranks(row.ranks), ranks_width,
                                       row.function, function_width, row.details, details_width, row.place));
    line.erase(line.find_last_not_of(' ') + 1);
  }
  if (shown.size() < rows.size()) lines.push_back(fmt::format("  ... and {} more", rows.size() - shown.size()));
  return lines;
}

std::string describe_cycle(std::span<const int> cycle) {
  if (cycle.size() <= 2 * most_stops) return fmt::format("{} -> {}", fmt::join(cycle, " -> "), cycle[0]);
  return fmt::format("{} -> ... -> {} -> {} ({} ranks)", fmt::join(cycle.first(most_stops), " -> "), cycle.back(),
                     cycle[0], cycle.size());
}

std::vector<CycleStop> stops_of_cycle(const analysis::JobView& view) {
  const std::vector<int>& cycle = view.verdict.cycle;
  std::vector<CycleStop> stops;
  for (size_t index = 0; index < cycle.size(); ++index) {
    if (cycle.size() > most_stops && index == most_stops - 2) {
      stops.push_back({fmt::format("{} more", cycle.size() - most_stops + 1), {}});
      index = cycle.size() - 1;
    }
    CycleStop& stop = stops.emplace_back(CycleStop{fmt::format("rank {}", cycle[index]), {}});
    for (const analysis::CallRow& row : view.calls) {
      if (!std::ranges::binary_search(row.ranks, cycle[index])) continue;
      stop.lines.push_back(row.function + ' ' + row.details);
      if (!row.place.empty()) stop.lines.push_back(row.place);
    }
  }
  return stops;
}

}  // namespace rankstack::render
