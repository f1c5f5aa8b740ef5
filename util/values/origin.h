// Where the value in a register came from, found by following the instructions before a frame's own.
#pragma once

#include "util/process/instruction.h"
#include "util/values/frame.h"

namespace rankstack::values {

// A pointer, plus an offset, plus perhaps an index.
struct Origin {
  std::string name;  // such as "grid->cells"; empty if at most its value is known
  Entry type{};
  std::optional<uint64_t> value;  // as it is now, if it came from memory
  uint64_t offset = 0;
  bool is_indexed = false;
  Entry variable{};  // if it came from one in a register
};

// With smart pointers and Fortran's allocatable arrays, which start with a plain one.
bool is_pointer(Entry type);
Entry pointee_of(Entry pointer_type);

class Tracer {
 public:
  explicit Tracer(const Frame& frame);

  // That has faulted, or the call that the frame is in. Null if the function's code is not understood.
  const process::Instruction* instruction() const { return run_.empty() ? nullptr : &run_.back(); }
  const std::vector<Entry>& variables() const { return variables_; }

  // As that instruction began; there must be one.
  Origin origin_of(int register_number);
  Origin origin_of_operand();
  // Whether the register was last set to a constant 0, as it is for an address that the compiler knew.
  bool was_cleared(int register_number) const;

 private:
  std::optional<uint64_t> value_if_unchanged(int number, size_t since) const;
  Origin trace(int number, size_t index);
  Origin trace_result(size_t index);
  Origin trace_address(const process::MemoryOperand& memory, size_t index);
  Origin trace_operand(size_t index);
  Origin pointer_among(const std::vector<Entry>& entries, uint64_t address, int depth) const;
  Origin pointer_at(uint64_t address) const;

  const Frame& frame_;
  std::vector<process::Instruction> run_;
  std::vector<Entry> variables_;  // innermost first
  int steps_left_ = 0;
};

}  // namespace rankstack::values
