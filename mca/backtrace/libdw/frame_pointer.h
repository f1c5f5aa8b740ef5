// Of a thread that is read while it sleeps, the kernel shows only the stack pointer and the program counter. This finds
// the frame pointer of a function that needs it to be unwound, where that can be proved.
#pragma once

#include <optional>

#include "util/dwarf/unwind_table.h"
#include "util/process/address_space.h"

namespace rankstack::mca::backtrace_libdw {

std::optional<uint64_t> recover_frame_pointer(const process::AddressSpace& space, const process::Module& module,
                                              dwarf::UnwindTable& table, uint64_t pc, uint64_t sp);

}  // namespace rankstack::mca::backtrace_libdw
