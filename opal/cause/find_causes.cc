#include "opal/cause/find_causes.h"

#include "opal/cause/evidence.h"
#include "util/process/isolated.h"
#include "util/safe/strings.h"

namespace rankstack::cause {
namespace {

// The first that finds anything counts.
constexpr std::array finders{stack_overflow,      call_through_bad_pointer, null_pointer,    write_to_read_only_memory,
                             access_past_mapping, missing_page_of_file,     arithmetic_trap, missing_instruction,
                             uncaught_exception,  failed_check_in_libc};

std::string find_cause(const capture::Target& target, const record::Record& record, const record::Process& process) {
  if (process.event.fate != record::Fate::crash || !target.is_held() || !process.cause.empty()) return process.cause;
  const safe::cpu::Registers& registers = target.threads.front().state.registers;
  const Evidence evidence{target,
                          record,
                          process,
                          process.event.signal,
                          record.stacks[process.threads.front().stack],
                          registers,
                          target.space,
                          process::decode_instruction(target.space, registers[safe::cpu::program_counter])};
  for (const auto find : finders) {
    if (std::string cause = find(evidence); !cause.empty()) return cause;
  }
  return {};
}

}  // namespace

void find_causes(const capture::Targets& targets, record::Record& record, safe::Deadline deadline) {
  // Apart, since a file that was mapped may lie on a file system that does not answer.
  const process::TaskResult result = process::run_isolated(
      [&] {
        std::string all;
        auto process = record.processes.begin();
        for (const capture::Target& target : targets) all += find_cause(target, record, *process++) + '\0';
        return all;
      },
      deadline);
  if (!result.failure.empty()) return record.notes.push_back("the search for a cause " + result.failure);
  std::string_view rest = result.output;
  for (record::Process& process : record.processes) process.cause = safe::take_field(rest, {"\0", 1});
}

}  // namespace rankstack::cause
