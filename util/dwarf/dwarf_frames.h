// Answers addresses from a file's DWARF. Its units are shared out among threads.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "util/dwarf/debug_info.h"
#include "util/dwarf/frame.h"
#include "util/dwarf/range_map.h"
#include "util/dwarf/scopes.h"

namespace rankstack::dwarf {

class Unit;

class DwarfFrames {
 public:
  // Throws std::runtime_error if libdw cannot open it.
  explicit DwarfFrames(DebugInfo debug);
  ~DwarfFrames();

  // A frame for each address. They are quickest in rising order.
  std::vector<Frame> look_up(std::span<const uint64_t> addresses);
  Scopes scopes_at(uint64_t address);
  // The answers for all addresses, by rising address.
  std::vector<Row> all_rows();

  // Why some answers so far are missing or incomplete; empty if none is.
  std::string problem() const;

 private:
  struct Worker;
  struct UnitState;

  void with_unit(Worker& worker, size_t index, safe::FunctionRef<void(Unit&)> use);

  DebugInfo debug_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<UnitState> states_;
  RangeMap<size_t> units_;
};

}  // namespace rankstack::dwarf
