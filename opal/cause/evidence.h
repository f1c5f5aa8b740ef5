// What is known of a crash, and the functions that each look in it for one kind of cause. They return the words for the
// report, or nothing: no line is better than a guess.
#pragma once

#include <string>

#include "opal/capture/target.h"
#include "util/process/instruction.h"

namespace rankstack::cause {

struct Evidence {
  const capture::Target& target;
  const record::Record& record;
  const record::Process& process;
  const record::Signal& signal;
  const record::Stack& stack;  // of the thread that got it
  const safe::cpu::Registers& registers;
  const process::AddressSpace& space;
  std::optional<process::Instruction> instruction;  // that it was at

  bool is_fault(int number, int code) const { return signal.number == number && signal.code == code; }
};

std::string stack_overflow(const Evidence& evidence);

std::string call_through_bad_pointer(const Evidence& evidence);
std::string null_pointer(const Evidence& evidence);
std::string write_to_read_only_memory(const Evidence& evidence);
std::string access_past_mapping(const Evidence& evidence);
std::string missing_page_of_file(const Evidence& evidence);

std::string arithmetic_trap(const Evidence& evidence);
std::string missing_instruction(const Evidence& evidence);

std::string uncaught_exception(const Evidence& evidence);
std::string failed_check_in_libc(const Evidence& evidence);

}  // namespace rankstack::cause
