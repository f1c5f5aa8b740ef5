#include "mca/record/read_json.h"

#include <fmt/format.h>

#include <algorithm>

#include "mca/record/json_members.h"
#include "mca/record/mpi_json.h"
#include "util/safe/strings.h"

namespace rankstack::record {
namespace {

uint64_t hex_member(const json& object, const char* name) {
  return safe::parse_number<uint64_t>(safe::skip(optional_member<std::string>(object, name), 2), 16).value_or(0);
}

dwarf::SourceFrame read_source(const json& object) {
  return {optional_member<std::string>(object, "function"), optional_member<std::string>(object, "file"),
          optional_member<std::string>(object, "folder"), optional_member<uint32_t>(object, "line"),
          optional_member<uint32_t>(object, "column")};
}

std::vector<values::Variable> read_variables(const json& object, const char* name) {
  std::vector<values::Variable> variables;
  for (const json& each : list(object, name)) {
    variables.push_back({optional_member<std::string>(each, "name"), optional_member<std::string>(each, "value"),
                         optional_member<std::string>(each, "private")});
  }
  return variables;
}

void read_values(const json& object, Process& process) {
  for (const json& frame : list(object, "values")) {
    process.values.push_back({optional_member<uint32_t>(frame, "depth"), optional_member<uint32_t>(frame, "level"),
                              read_variables(frame, "arguments"), read_variables(frame, "locals")});
  }
  const json& source = member(object, "source");
  process.excerpt = {optional_member<uint32_t>(source, "line"), optional_member<uint32_t>(source, "first_line"),
                     optional_member<std::string>(source, "file"),
                     optional_member<std::vector<std::string>>(source, "lines")};
}

// No view shows facts, and a large job has many.
std::vector<ProbeResult> read_probes(const json& object) {
  std::vector<ProbeResult> results;
  for (const auto& each : member(object, "probes").items())
    results.push_back({each.key(), {finding_lines(each.value())}});
  return results;
}

Frame read_frame(const json& object, const Record& record) {
  Frame frame{.depth = optional_member<uint32_t>(object, "depth"),
              .module = index_member(object, "module", record.modules.size()),
              .offset = hex_member(object, "offset"),
              .is_exact = optional_member<bool>(object, "exact"),
              .is_signal_return = optional_member<bool>(object, "signal_return"),
              .is_after_gap = optional_member<bool>(object, "after_gap"),
              .left_out = optional_member<uint32_t>(object, "left_out"),
              .cycle = optional_member<uint32_t>(object, "cycle"),
              .source = {.symbol = optional_member<std::string>(object, "symbol")}};
  frame.source.symbol_start = frame.offset - hex_member(object, "symbol_offset");
  for (const json& source : list(object, "source")) frame.source.frames.push_back(read_source(source));
  frame.is_runtime = optional_member<bool>(object, "runtime");
  for (const json& each : list(object, "interpreted")) {
    frame.interpreted.push_back(
        {read_source(each), optional_member<uint32_t>(each, "left_out"), optional_member<uint32_t>(each, "cycle")});
  }
  return frame;
}

Event read_event(const json& object, int64_t time_us) {
  const auto* kind = std::ranges::find(fate_names, optional_member<std::string>(object, "kind"));
  if (kind == fate_names.end()) throw std::invalid_argument("a process has no event of a known kind");
  Event event{.fate = static_cast<Fate>(kind - fate_names.begin()),
              .signal = {.number = optional_member<int>(object, "signal")},
              .is_fatal_error = optional_member<bool>(object, "fatal_error"),
              .is_consequence = optional_member<bool>(object, "consequence"),
              .is_with_whole_node = optional_member<bool>(object, "with_whole_node"),
              .is_after_gpu_failure = optional_member<bool>(object, "after_gpu_failure"),
              .time_us = time_us};
  // With SIGTERM in opal_signal, it is reported as a crash.
  if (event.fate == Fate::crash && event.signal.number == SIGTERM) event.fate = Fate::terminated;
  if (object.contains("status")) event.status = optional_member<int>(object, "status");
  return event;
}

Process read_process(const json& object, const Record& record, const MpiReader& mpi_reader) {
  const std::optional<size_t> parent = index_member(object, "child_of_rank", most_ranks);
  const json& event = member(object, "event");
  Process process{.rank = parent ? parent : index_member(object, "rank", most_ranks),
                  .is_child = parent.has_value(),
                  .pid = optional_member<int>(object, "pid"),
                  .started_us = time_member(object, "started_us", 0),
                  .event = read_event(event, time_member(object, "time_us", record.time_us)),
                  .cause = optional_member<std::string>(event, "cause"),
                  .remark = optional_member<std::string>(event, "remark"),
                  .probes = read_probes(object)};
  for (const json& thread : list(object, "threads")) {
    const std::optional<size_t> stack = index_member(thread, "stack", record.stacks.size());
    if (!stack) throw std::invalid_argument("a thread has no stack");
    process.threads.push_back(
        {optional_member<int>(thread, "id"), optional_member<std::string>(thread, "name"), *stack});
  }
  if (process.event.is_own_failure()) read_values(object, process);
  if (const json& mpi = member(object, "mpi"); !mpi.is_null()) process.mpi = mpi_reader.read_process(mpi);
  return process;
}

Record read_record(const json& object) {
  const json& version = member(object, "schema");
  if (version.is_number() && version > schema) {
    throw NewerSchema(fmt::format("it has schema {}, and this rankstack reads only up to {}; use a newer one",
                                  version.dump(), schema));
  }
  if (version != schema || !member(object, "processes").is_array())
    throw std::invalid_argument("it has no \"schema\" and \"processes\"");

  const size_t seconds = index_member(object, "time", size_t{1} << 40).value_or(0);
  Record record{.job = optional_member<std::string>(object, "job"),
                .size = index_member(object, "size", most_ranks + 1),
                .host = optional_member<std::string>(object, "host"),
                .time_us = time_member(object, "time_us", static_cast<int64_t>(seconds) * std::micro::den),
                .is_snapshot = optional_member<bool>(object, "snapshot"),
                .follows_alarm = optional_member<bool>(object, "follows_alarm"),
                .probes = read_probes(object),
                .notes = optional_member<std::vector<std::string>>(object, "notes")};
  if (const json& alarm = member(object, "alarm"); !alarm.is_null()) {
    record.alarm = {optional_member<int>(alarm, "timeout"), optional_member<bool>(alarm, "ends_job"),
                    time_member(alarm, "time_us", record.time_us)};
  }
  for (const json& module : list(object, "modules")) {
    record.modules.push_back({optional_member<std::string>(module, "path"),
                              optional_member<std::string>(module, "build_id"),
                              optional_member<std::string>(module, "problem")});
  }
  for (const json& entry : list(object, "stacks")) {
    Stack stack{{}, optional_member<std::string>(entry, "unwinder"), optional_member<std::string>(entry, "stopped")};
    for (const json& frame : list(entry, "frames")) stack.frames.push_back(read_frame(frame, record));
    record.stacks.push_back(std::move(stack));
  }
  const MpiReader mpi_reader(object);
  record.processes.reserve(member(object, "processes").size());
  for (const json& process : member(object, "processes"))
    record.processes.push_back(read_process(process, record, mpi_reader));
  return record;
}

}  // namespace

Record from_json_line(std::string_view line) {
  const json object = json::parse(line, nullptr, false);
  if (object.is_discarded()) throw std::invalid_argument("it is not JSON");
  try {
    return read_record(object);
  } catch (const json::exception&) {
    throw std::invalid_argument("one of its members has the wrong type");
  }
}

}  // namespace rankstack::record
