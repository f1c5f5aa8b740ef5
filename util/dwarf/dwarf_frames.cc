#include "util/dwarf/dwarf_frames.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <optional>
#include <stdexcept>
#include <unordered_map>

#include "util/dwarf/unit.h"
#include "util/process/parallel.h"

namespace rankstack::dwarf {

struct DwarfFrames::Worker {
  explicit Worker(const DebugInfo& debug) : handle(debug) {}

  DwarfHandle handle;
  FunctionNames names;
  std::unordered_map<size_t, std::unique_ptr<Unit>> units;  // null for one that is damaged
  std::string problem;
};

DwarfFrames::DwarfFrames(DebugInfo debug) : debug_(std::move(debug)), workers_(process::thread_count()) {
  for (std::unique_ptr<Worker>& worker : workers_) worker = std::make_unique<Worker>(debug_);

  // Each unit's own ranges are asked, since Clang writes no .debug_aranges.
  Dwarf_CU* next = nullptr;
  Dwarf_Die root;
  int status = 0;
  while ((status = dwarf_get_units(workers_[0]->handle.get(), next, &next, nullptr, nullptr, &root, nullptr)) == 0) {
    if (root.addr == nullptr || dwarf_hasattr(&root, DW_AT_stmt_list) == 0) continue;
    bool has_code = false;
    for_each_range(root, debug_.file(), [&](uint64_t start, uint64_t end) {
      units_.add(start, end, unit_offsets_.size());
      has_code = true;
    });
    if (has_code) unit_offsets_.push_back(dwarf_dieoffset(&root));
  }
  if (status < 0) workers_[0]->problem = fmt::format("its debug information is damaged: {}", dwarf_errmsg(-1));
  // Every unit that uses an inline function claims the one copy that the linker kept, which is the first's.
  units_.finish(std::less());
}

DwarfFrames::~DwarfFrames() = default;

Unit* DwarfFrames::unit(size_t index) {
  Worker& worker = *workers_[index % workers_.size()];
  const auto [known, is_new] = worker.units.try_emplace(index);
  Dwarf_Die root;
  if (is_new && dwarf_offdie(worker.handle.get(), unit_offsets_[index], &root) != nullptr) {
    try {
      known->second = std::make_unique<Unit>(root, debug_.file(), worker.names);
      const std::string_view missing = known->second->missing_file();
      if (!missing.empty()) worker.problem = fmt::format("{}, which has its inlined calls, cannot be found", missing);
    } catch (const std::runtime_error& error) {
      worker.problem = error.what();
    }
  }
  return known->second.get();
}

std::vector<Frame> DwarfFrames::look_up(std::span<const uint64_t> addresses) {
  constexpr size_t worth_threads = 8;
  std::vector<Frame> frames(addresses.size());
  process::parallel_for(workers_.size(), addresses.size() >= worth_threads, [&](size_t worker) {
    for (size_t index = 0; index < addresses.size(); ++index) {
      const auto* range = units_.find(addresses[index]);
      if (range == nullptr || range->value % workers_.size() != worker) continue;
      if (Unit* holder = unit(range->value)) frames[index] = holder->frame_at(addresses[index]);
    }
  });
  return frames;
}

std::vector<Row> DwarfFrames::all_rows() {
  std::vector<std::vector<uint64_t>> boundaries(unit_offsets_.size());
  process::parallel_for(workers_.size(), true, [&](size_t worker) {
    for (size_t index = worker; index < boundaries.size(); index += workers_.size()) {
      if (Unit* holder = unit(index)) boundaries[index] = holder->boundaries();
    }
  });

  std::vector<uint64_t> addresses;
  for (const auto& [start, end, index] : units_.ranges()) {
    if (addresses.empty() || addresses.back() != start) addresses.push_back(start);
    addresses.insert(addresses.end(), std::ranges::upper_bound(boundaries[index], start),
                     std::ranges::lower_bound(boundaries[index], end));
    addresses.push_back(end);
  }
  const std::vector<Frame> frames = look_up(addresses);
  std::vector<Row> rows;
  for (size_t index = 0; index < frames.size(); ++index) {
    if (rows.empty() || rows.back().frame != frames[index]) rows.push_back({addresses[index], frames[index]});
  }
  return rows;
}

std::string DwarfFrames::problem() const {
  for (const std::unique_ptr<Worker>& worker : workers_) {
    if (!worker->problem.empty()) return worker->problem;
  }
  return {};
}

}  // namespace rankstack::dwarf
