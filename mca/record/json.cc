#include "mca/record/json.h"

#include <fmt/format.h>

#include "mca/record/json_members.h"
#include "mca/record/mpi_json.h"

namespace rankstack {

using nlohmann::json;

namespace dwarf {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceFrame, function, file, folder, line, column)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceLocation, symbol, symbol_start, frames)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Symbolized, locations, problem)

}  // namespace dwarf

namespace values {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Variable, name, value, private_value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Culprit, is_found, pointer, state, member, member_offset)

}  // namespace values

namespace record {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FrameValues, depth, level, arguments, locals)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Excerpt, line, first_line, file, lines)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Inspection, frames, culprit, culprit_depth, excerpt, excerpt_depth)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Edit, kind, frame, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Translation, edits, notes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModuleFindings, symbolized, inspections)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Probed, unavailable, node, processes, causes)

namespace {

// Addresses are strings, since many readers of JSON keep only 53 bits of a number.
std::string hex(uint64_t address) { return fmt::format("{:#x}", address); }

json encode(const dwarf::SourceFrame& frame) {
  json object = json::object();
  add_if_set(object, "function", frame.function);
  add_if_set(object, "file", frame.file);
  add_if_set(object, "folder", frame.folder);
  add_if_set(object, "line", frame.line);
  add_if_set(object, "column", frame.column);
  return object;
}

json encode(const Frame& frame) {
  json object{{"depth", frame.depth}, {"module", or_null(frame.module)}, {"offset", hex(frame.offset)}};
  add_if_set(object, "exact", frame.is_exact);
  add_if_set(object, "signal_return", frame.is_signal_return);
  add_if_set(object, "after_gap", frame.is_after_gap);
  add_if_set(object, "left_out", frame.left_out);
  add_if_set(object, "cycle", frame.cycle);
  if (!frame.source.symbol.empty()) {
    object["symbol"] = frame.source.symbol;
    object["symbol_offset"] = hex(frame.offset - frame.source.symbol_start);
  }
  object["source"] = json::array();
  for (const dwarf::SourceFrame& source : frame.source.frames) object["source"].push_back(encode(source));
  add_if_set(object, "runtime", frame.is_runtime);
  for (const InterpretedFrame& interpreted : frame.interpreted) {
    json& added = object["interpreted"].emplace_back(encode(interpreted.source));
    add_if_set(added, "left_out", interpreted.left_out);
    add_if_set(added, "cycle", interpreted.cycle);
  }
  return object;
}

json encode(const Stack& stack) {
  json object{{"unwinder", stack.unwinder}, {"frames", json::array()}};
  for (const Frame& frame : stack.frames) object["frames"].push_back(encode(frame));
  add_if_set(object, "stopped", stack.stopped);
  return object;
}

json encode(const Module& module) {
  json object{{"path", module.path}};
  add_if_set(object, "build_id", module.build_id);
  add_if_set(object, "problem", module.problem);
  return object;
}

json encode(const std::vector<ProbeResult>& results) {
  json object = json::object();
  for (const auto& [probe, findings] : results) object[probe] = findings;
  return object;
}

json encode(const FrameValues& frame) {
  json object{{"depth", frame.depth}, {"level", frame.level}};
  for (const auto& [name, variables] : {std::pair("arguments", &frame.arguments), std::pair("locals", &frame.locals)}) {
    for (const values::Variable& variable : *variables) {
      json& added = object[name].emplace_back(json{{"name", variable.name}, {"value", variable.value}});
      add_if_set(added, "private", variable.private_value);
    }
  }
  return object;
}

json encode_event(const Process& process) {
  const Signal& signal = process.event.signal;
  json event{{"kind", name_of(process.event.fate)}};
  add_if_set(event, "signal", signal.number);
  if (signal.number != 0 && signal.code != safe::unknown_signal_code) event["code"] = signal.code;
  if (process.event.status) event["status"] = *process.event.status;
  add_if_set(event, "fatal_error", process.event.is_fatal_error);
  add_if_set(event, "consequence", process.event.is_consequence);
  add_if_set(event, "with_whole_node", process.event.is_with_whole_node);
  add_if_set(event, "after_gpu_failure", process.event.is_after_gpu_failure);
  add_if_set(event, "remark", process.remark);
  add_if_set(event, "errno", signal.error);
  add_if_set(event, "cause", process.cause);
  if (signal.address) event["address"] = hex(*signal.address);
  if (signal.sender) event["sender"] = {{"pid", signal.sender->pid}, {"uid", signal.sender->uid}};
  return event;
}

json encode(const Process& process) {
  json object{{"rank", or_null(process.own_rank())}, {"pid", process.pid},       {"program", process.program},
              {"event", encode_event(process)},      {"threads", json::array()}, {"load_biases", json::object()},
              {"probes", encode(process.probes)}};
  if (process.is_child) object["child_of_rank"] = or_null(process.rank);
  add_if_set(object, "time_us", process.event.time_us);
  add_if_set(object, "started_us", process.started_us);
  add_if_set(object, "uncaptured_threads", process.uncaptured_threads);
  for (const Thread& thread : process.threads) {
    object["threads"].push_back({{"id", thread.id}, {"name", thread.name}, {"stack", thread.stack}});
  }
  for (const auto& [module, bias] : process.load_biases) object["load_biases"][std::to_string(module)] = hex(bias);
  for (const FrameValues& frame : process.values) object["values"].push_back(encode(frame));
  if (process.excerpt.line != 0) object["source"] = process.excerpt;
  if (process.thrown_from) object["thrown_from"] = *process.thrown_from;
  return object;
}

template <class T>
json encode_all(std::span<const T> items) {
  json array = json::array();
  for (const T& item : items) array.push_back(encode(item));
  return array;
}

// MessagePack carries names that are not UTF-8 unchanged.
std::string to_bytes(const json& value) {
  std::string bytes;
  json::to_msgpack(value, bytes);
  return bytes;
}

}  // namespace

std::string to_json_line(const Record& record) {
  json object{{"schema", schema},
              {"job", record.job},
              {"size", or_null(record.size)},
              {"time", record.time_us / std::micro::den},
              {"time_us", record.time_us},
              {"processes", encode_all<Process>(record.processes)},
              {"stacks", encode_all<Stack>(record.stacks)},
              {"modules", encode_all<Module>(record.modules)}};
  MpiEncoder encoder;
  for (size_t index = 0; index < record.processes.size(); ++index) {
    if (const auto& mpi = record.processes[index].mpi) object["processes"][index]["mpi"] = encoder.encode_process(*mpi);
  }
  encoder.add_communicators(object);
  add_if_set(object, "snapshot", record.is_snapshot);
  if (const auto& alarm = record.alarm) {
    object["alarm"] = {{"timeout", alarm->timeout}, {"ends_job", alarm->ends_job}, {"time_us", alarm->time_us}};
  }
  add_if_set(object, "follows_alarm", record.follows_alarm);
  if (!record.probes.empty()) object["probes"] = encode(record.probes);
  add_if_set(object, "notes", record.notes);
  // A reader knows the start of a line by its first member, even after one that was cut short.
  return fmt::format("{{\"host\":{},{}\n", to_text(record.host), std::string_view(to_text(object)).substr(1));
}

std::string pack(const ModuleFindings& findings) { return to_bytes(findings); }
ModuleFindings unpack_module_findings(std::string_view bytes) { return json::from_msgpack(bytes); }

std::string pack(const std::vector<Inspection>& inspections) { return to_bytes(inspections); }
std::vector<Inspection> unpack_inspections(std::string_view bytes) { return json::from_msgpack(bytes); }

std::string pack(const Translation& translation) { return to_bytes(translation); }
Translation unpack_translation(std::string_view bytes) { return json::from_msgpack(bytes); }

std::string pack(const Probed& probed) { return to_bytes(probed); }
Probed unpack_probed(std::string_view bytes) { return json::from_msgpack(bytes); }

std::string pack(const Baseline& baseline) { return to_bytes(baseline); }
Baseline unpack_baseline(std::string_view bytes) { return json::from_msgpack(bytes); }

void to_json(json& object, const Findings& findings) {
  object = {{"lines", json::array()}, {"facts", json::object()}};
  for (const auto& [text, is_fault] : findings.lines) {
    object["lines"].push_back(text);
    if (is_fault) object["faults"].push_back(text);
  }
  for (const auto& [name, fact] : findings.facts) {
    object["facts"][name] = std::visit([](const auto& value) { return json(value); }, fact);
  }
}

void from_json(const json& object, Findings& findings) {
  findings.lines = finding_lines(object);
  for (const auto& fact : member(object, "facts").items()) {
    if (fact.value().is_string()) findings.facts[fact.key()] = fact.value().get<std::string>();
    if (fact.value().is_number_unsigned()) findings.facts[fact.key()] = fact.value().get<uint64_t>();
  }
}

}  // namespace record
}  // namespace rankstack
