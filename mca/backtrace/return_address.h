// Tells a return address from a word that only lies where one should be, as on a smashed stack.
#pragma once

#include "util/process/address_space.h"
#include "util/safe/cpu.h"

namespace rankstack::mca {

inline bool is_signal_return(const process::AddressSpace& space, uint64_t address) {
  auto code = safe::cpu::signal_return_code;
  return space.is_code(address) && space.read(address, code) && code == safe::cpu::signal_return_code;
}

inline bool is_return_address(const process::AddressSpace& space, uint64_t address) {
  if (address % safe::cpu::instruction_alignment != 0) return false;
  safe::cpu::CallSite code{};
  return (space.is_code(address - 1) && space.read(address - code.size(), code) && safe::cpu::ends_with_call(code)) ||
         is_signal_return(space, address);
}

}  // namespace rankstack::mca
