#include "opal/tools/gpu_dump_file.h"

#include <fmt/format.h>

#include "opal/node/safe/sample.h"
#include "util/cuda/fault_text.h"
#include "util/safe/strings.h"

namespace rankstack::tools {
namespace {

// Its tables come last, so all of a pipe must be at hand.
cuda::CoreDump read_dump(int fd, std::string_view start, Input& input) {
  if (lseek(fd, 0, SEEK_CUR) >= 0) return cuda::read_core_dump(fd);
  const safe::ScopedFd copy = node::make_memory_file();
  for (std::string_view chunk = start; !chunk.empty(); chunk = input.read()) safe::write_all(copy.get(), chunk);
  return cuda::read_core_dump(copy.get());
}

void add_fault(const cuda::Fault& fault, record::Record& record) {
  record::Stack& stack = record.stacks.emplace_back();
  for (uint32_t depth = 0; depth < fault.addresses.size(); ++depth) {
    stack.frames.push_back(
        {.depth = depth, .offset = fault.addresses[depth], .is_exact = true, .source = fault.places[depth]});
  }
  if (!fault.thread) stack.stopped = "the warp had exited";
  std::vector<record::Thread>& threads = record.processes[0].threads;
  const record::Thread warp{.stack = record.stacks.size() - 1,
                            .exception = fmt::format("{} on GPU {}", fault.exception, fault.gpu)};
  const auto first = threads.insert(threads.end(), fault.warps, warp);
  if (fault.thread) first->name = cuda::name_thread(*fault.thread);
  for (std::string& line : cuda::describe(fault)) record.probes[0].findings.say(std::move(line));
}

}  // namespace

RecordFile read_gpu_dump_file(const std::string& name, int fd, std::string_view start, Input& input, int64_t time_us) {
  RecordFile file;
  try {
    const cuda::CoreDump dump = read_dump(fd, start, input);
    record::Record& record = file.records.emplace_back(record::Record{
        .job = std::string(safe::base_name(name)), .time_us = time_us, .is_gpu_dump = true, .probes = {{"cuda"}}});
    record.processes = {
        {.event = {.fate = dump.faults.empty() ? record::Fate::running : record::Fate::crash, .time_us = time_us},
         .cause = dump.faults.empty() ? "" : cuda::summarize(dump.faults)}};
    for (const cuda::Fault& fault : dump.faults) add_fault(fault, record);
  } catch (const std::runtime_error& error) {
    file.messages.push_back(fmt::format("cannot read the GPU core dump {}: {}", name, error.what()));
  }
  return file;
}

}  // namespace rankstack::tools
