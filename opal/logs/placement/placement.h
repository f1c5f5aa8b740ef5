// Says for each frame of a stretch of log in which binary it lies and where, or why that cannot be known. If one frame
// contradicts a binary, none is placed in it.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "opal/logs/frames/log_frame.h"
#include "opal/logs/placement/binary_finder.h"
#include "opal/logs/placement/evidence.h"

namespace rankstack::logs {

struct Placement {
  const LogFrame* frame = nullptr;
  Role role = Role::exact;
  dwarf::Symbolizer* binary = nullptr;  // null if it could not be placed
  uint64_t address = 0;                 // as the linker saw it
  std::string problem;
};

class Placer {
 public:
  explicit Placer(BinaryFinder& finder) : finder_(finder) {}

  std::vector<Placement> place(std::span<const LogFrame> frames);

 private:
  using Group = std::vector<Placement*>;

  void place_named(const Group& group);
  void place_unnamed(const Group& group, std::span<const Placement> all);
  bool try_binary(dwarf::Symbolizer& binary, const Group& group);

  BinaryFinder& finder_;
  // Binaries that a process has contradicted, with their load bias there. Its later frames may hold no evidence.
  std::set<std::pair<const dwarf::Symbolizer*, uint64_t>> contradicted_;
};

}  // namespace rankstack::logs
