// The functions and lines of a GPU's code, from an image that the driver has relocated.
#pragma once

#include <optional>

#include "util/cuda/line_rows.h"
#include "util/dwarf/source_location.h"

namespace rankstack::cuda {

// All of it throws std::runtime_error if the image is damaged.
class Cubin {
 public:
  explicit Cubin(dwarf::Bytes image);
  Cubin(const Cubin&) = delete;
  Cubin& operator=(const Cubin&) = delete;

  // It has at least one frame.
  dwarf::SourceLocation locate(uint64_t address) const;
  // The kernel whose own code holds the address; empty in a function that kernels may share.
  std::string kernel_at(uint64_t address) const;

 private:
  const LineRow& choose_call(const Sequence& sequence, uint64_t address) const;
  std::vector<dwarf::SourceFrame> frames_from_lines(uint64_t address) const;
  // With -G, only the tree of entries has them.
  std::vector<dwarf::SourceFrame> frames_from_entries(uint64_t address) const;

  dwarf::ElfFile file_;
  LineRows lines_;
  mutable std::optional<LineRows> ptx_lines_;
};

}  // namespace rankstack::cuda
