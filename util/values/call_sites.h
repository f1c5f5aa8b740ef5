// What a caller's debug information says of its calls. An argument that its function no longer holds can be had from
// there, but only if no tail call has come between.
#pragma once

#include "util/process/address_space.h"
#include "util/values/entries.h"

namespace rankstack::values {

// The call in `function` that returns to that address, as the linker saw it.
Entry find_call_site(Entry function, uint64_t return_address);

// Where the call before `return_address` went, if the code itself shows that.
std::optional<uint64_t> fixed_call_target(const process::AddressSpace& space, uint64_t return_address);

// Whether tail calls could lead from the function back to it, with other arguments.
bool may_return_to_itself(Entry function);

// Under DWARF 5's name, or GNU's for it.
std::optional<Dwarf_Attribute> target_of_call(Entry site);
std::optional<Dwarf_Attribute> value_passed_in(Entry site, uint64_t register_number);
std::optional<Dwarf_Attribute> value_passed_for(Entry site, Entry parameter);

// The register that a location names, if that is all that it does.
std::optional<uint64_t> sole_register(std::span<const Dwarf_Op> location);

}  // namespace rankstack::values
