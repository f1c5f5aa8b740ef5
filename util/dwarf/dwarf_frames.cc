#include "util/dwarf/dwarf_frames.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <atomic>
#include <stdexcept>

#include "util/dwarf/unit.h"
#include "util/process/parallel.h"

namespace rankstack::dwarf {

struct DwarfFrames::Worker {
  explicit Worker(const DebugInfo& debug) : handle(debug) {}

  DwarfHandle handle;
  FunctionNames names;
  std::string problem;
};

struct DwarfFrames::UnitState {
  uint64_t offset;
  std::unique_ptr<Unit> unit;
  bool is_damaged = false;
  Worker* owner = nullptr;  // the first that had a use for it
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
      units_.add(start, end, states_.size());
      has_code = true;
    });
    if (has_code) states_.push_back({dwarf_dieoffset(&root)});
  }
  if (status < 0) workers_[0]->problem = fmt::format("its debug information is damaged: {}", dwarf_errmsg(-1));
  // Every unit that uses an inline function claims the one copy that the linker kept, which is the first's.
  units_.finish(std::less());
}

DwarfFrames::~DwarfFrames() = default;

// Does nothing if the unit is another worker's. One that turns out to be damaged gives no more answers.
void DwarfFrames::with_unit(Worker& worker, size_t index, safe::FunctionRef<void(Unit&)> use) {
  UnitState& state = states_[index];
  Worker* owner = std::atomic_ref(state.owner).load();
  if (owner == nullptr && std::atomic_ref(state.owner).compare_exchange_strong(owner, &worker)) owner = &worker;
  if (owner != &worker) return;
  if (state.is_damaged) return;
  try {
    Dwarf_Die root;
    if (!state.unit && dwarf_offdie(worker.handle.get(), state.offset, &root) != nullptr) {
      state.unit = std::make_unique<Unit>(root, debug_.file(), worker.names);
      const std::string_view missing = state.unit->missing_file();
      if (!missing.empty()) worker.problem = fmt::format("{}, which has its inlined calls, cannot be found", missing);
    }
    if (state.unit) use(*state.unit);
  } catch (const std::runtime_error& error) {
    worker.problem = error.what();
    state.is_damaged = true;
  }
}

std::vector<Frame> DwarfFrames::look_up(std::span<const uint64_t> addresses) {
  constexpr size_t worth_threads = 8;
  std::vector<Frame> frames(addresses.size());
  process::parallel_for(workers_.size(), addresses.size() >= worth_threads, [&](size_t worker) {
    for (size_t first = 0, end = 0; first < addresses.size(); first = end) {
      const auto* range = units_.find(addresses[first]);
      end = first + 1;
      if (range == nullptr) continue;
      while (end < addresses.size() && addresses[end] >= range->start && addresses[end] < range->end) ++end;
      with_unit(*workers_[worker], range->value, [&](Unit& unit) {
        for (size_t index = first; index < end; ++index) frames[index] = unit.frame_at(addresses[index]);
      });
    }
  });
  return frames;
}

Scopes DwarfFrames::scopes_at(uint64_t address) {
  Scopes found;
  if (const auto* range = units_.find(address)) {
    Worker* owner = states_[range->value].owner;
    with_unit(owner != nullptr ? *owner : *workers_[0], range->value,
              [&](Unit& unit) { found = unit.scopes_at(address); });
  }
  return found;
}

std::vector<Row> DwarfFrames::all_rows() {
  std::vector<std::vector<uint64_t>> boundaries(states_.size());
  process::parallel_for(workers_.size(), true, [&](size_t worker) {
    for (size_t index = 0; index < boundaries.size(); ++index) {
      with_unit(*workers_[worker], index, [&](Unit& unit) { boundaries[index] = unit.boundaries(); });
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
