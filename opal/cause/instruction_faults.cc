// Causes that lie in the instruction itself.
#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "opal/cause/evidence.h"

namespace rankstack::cause {
namespace {

constexpr std::array<std::pair<int, const char*>, 5> floating_point_traps{{
    {FPE_FLTDIV, "division by zero"},
    {FPE_FLTOVF, "overflow"},
    {FPE_FLTUND, "underflow, or a denormal operand"},
    {FPE_FLTRES, "inexact result"},
    {FPE_FLTINV, "invalid operation, such as 0/0 or the use of a signalling NaN"},
}};

// With a space before and after each; empty if they cannot be read.
std::string flags_of_processor() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(safe::cpu::label_of_extensions)) return line + ' ';
  }
  return {};
}

}  // namespace

std::string arithmetic_trap(const Evidence& evidence) {
  for (const auto& [code, words] : floating_point_traps) {
    if (evidence.is_fault(SIGFPE, code)) return fmt::format("floating-point trap: {}", words);
  }
  const auto& division = evidence.instruction;
  // The code is lost if the program's own handler had the signal.
  const bool is_integers = evidence.is_fault(SIGFPE, FPE_INTDIV);
  if ((!is_integers && !evidence.is_fault(SIGFPE, safe::unknown_signal_code)) || !division ||
      division->kind != process::Instruction::Kind::divide)
    return {};
  // The kernel has one code for both.
  const auto divisor = division->read_operand(evidence.space, evidence.registers);
  if (!divisor || (*divisor != 0 && !is_integers)) return {};
  return *divisor == 0 ? "integer division by zero"
                       : "integer overflow in a division, as of the most negative number by -1";
}

std::string missing_instruction(const Evidence& evidence) {
  if (evidence.signal.number != SIGILL || !evidence.signal.address || !evidence.instruction) return {};
  const std::string flags = flags_of_processor();
  for (const auto& [flag, name] : evidence.instruction->needs) {
    if (!flag.empty() && !flags.empty() && flags.find(fmt::format(" {} ", flag)) == std::string::npos) {
      return fmt::format("illegal instruction: it needs {}, which this processor lacks", name);
    }
  }
  return {};
}

}  // namespace rankstack::cause
