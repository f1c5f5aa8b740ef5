// A frame as a log has it, before any binary is looked at.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace rankstack::logs {

// What a format's addresses point at.
enum class AddressRule : uint8_t {
  returns,   // past the call, but for the frame after a signal's trampoline
  adjusted,  // into the call: the printer has already subtracted 1
  exact,     // at the instruction that faulted
  named,     // no matter: the format has names and lines of its own
};

struct LogFrame {
  AddressRule rule = AddressRule::returns;
  bool is_outermost_first = false;

  std::string module;  // empty if the format names none
  std::string build_id;
  std::string symbol;  // that `offset` counts from; without one it counts from the module's load bias
  std::optional<uint64_t> offset;
  std::optional<uint64_t> address;  // in the process
  std::string name;                 // the printer's idea of the function, perhaps cut short
  std::string file;
  uint32_t line = 0;
  // The kernel's line has the mapping that holds the address.
  std::optional<uint64_t> mapping_start;
  std::optional<uint64_t> mapping_size;
  std::optional<uint64_t> file_offset;

  // What stands before it, without its number. Lines that are added for it start with this.
  std::string prefix;
  // Equal for frames of one process, as far as the prefixes tell.
  std::string stream;
  std::optional<int> number;
  // In "7: " or "[12] " the number may be the frame's or a launcher's label. Such text is kept here until that is
  // known.
  std::string number_or_label;
  bool is_first_after_ucx_signal = false;
  // Open MPI writes a frame's number and the frame apart, and those of other ranks can come between.
  struct Mixing {
    bool is_open_mpi = false;
    bool is_apart = false;  // it does not directly follow a number
    bool is_number_in_doubt = false;
    bool may_be_first = false;  // its number may really be 1, that of the fault
  } mixing;
};

}  // namespace rankstack::logs
