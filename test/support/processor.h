// Where what a test may expect depends on the processor.
#pragma once

#include <csignal>
#include <string_view>

#include "util/safe/cpu.h"

namespace rankstack::test {

inline constexpr bool is_arm = safe::cpu::elf_machine == EM_AARCH64;

inline constexpr int signal_of_builtin_trap = is_arm ? SIGTRAP : SIGILL;
inline constexpr const char* name_of_loader = is_arm ? "ld-linux-aarch64.so.1" : "ld-linux-x86-64.so.2";

// Empty if it can.
inline constexpr std::string_view why_arithmetic_cannot_trap =
    is_arm ? "AArch64 never traps on an integer division, and few of its processors can on real numbers" : "";

}  // namespace rankstack::test
