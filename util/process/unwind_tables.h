// The unwind tables of a process's modules. The ranks of a node share their modules, and so these tables.
#pragma once

#include "util/dwarf/unwind_table.h"
#include "util/process/address_space.h"

namespace rankstack::process {

// Null if the module has none.
dwarf::UnwindTable* unwind_table_of(const AddressSpace& space, int pid, const Module& module);

// Null if no table covers the address.
const dwarf::UnwindRule* unwind_rule_at(const AddressSpace& space, int pid, uint64_t address);

}  // namespace rankstack::process
