// The job view as JSON, and as the page that is drawn from JSON. docs/view.schema.json describes the first.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "opal/analysis/call_tree.h"
#include "opal/analysis/rank_ranges.h"
#include "opal/render/call_text.h"
#include "opal/render/failure_text.h"
#include "opal/render/finding_text.h"
#include "opal/render/view_formats.h"

namespace rankstack::render {
namespace {

using analysis::Branch;
using analysis::Group;
using analysis::JobView;
using Json = nlohmann::ordered_json;

constexpr int view_schema = 1;

constexpr std::string_view page =
#include "page.inc"
    ;

std::string dump(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

Json encode(const analysis::Step& step) {
  Json frame{{"function", step.function}, {"file", nullptr}, {"line", nullptr}};
  if (step.line != 0) frame.update({{"file", step.file}, {"line", step.line}});
  if (!step.site.empty()) frame["site"] = step.site;
  if (step.is_library) frame["library"] = true;
  return frame;
}

Json encode(const JobView& view, const std::vector<Group>& groups) {
  Json list = Json::array();
  for (const Group& group : groups) {
    Json object{{"ranks", group.ranks}, {"count", group.count}, {"frames", Json::array()}};
    for (const uint32_t step : group.path | std::views::reverse) object["frames"].push_back(encode(view.steps[step]));
    if (group.is_cause) object["cause"] = true;
    if (!group.state.empty()) object["state"] = group.state;
    if (!group.incomplete.empty()) object["incomplete"] = group.incomplete;
    if (!group.threads.empty()) object["thread_names"] = group.threads;
    list.push_back(std::move(object));
  }
  return list;
}

Json encode(const std::vector<values::Variable>& variables) {
  Json list = Json::array();
  for (const values::Variable& variable : variables)
    list.push_back({{"name", variable.name}, {"value", variable.shown()}});
  return list;
}

Json encode(const analysis::Sighting& failure) {
  const record::Process& process = *failure.process;
  const std::optional<int> rank = process.own_rank();
  Json object{{"rank", rank ? Json(*rank) : Json()}, {"frames", Json::array()}};
  if (!process.cause.empty()) object["cause"] = process.cause;
  if (const auto& [line, first_line, file, lines] = process.excerpt; line != 0) {
    object["source"] = {{"line", line}, {"first_line", first_line}, {"lines", lines}};
  }
  for (const auto& [source, held] : valued_frames(failure)) {
    Json& frame = object["frames"].emplace_back(encode(analysis::Step{source->function, source->file, source->line}));
    frame.update({{"arguments", encode(held->arguments)}, {"locals", encode(held->locals)}});
  }
  return object;
}

Json encode(const std::vector<analysis::NodeFindings>& nodes) {
  Json list = Json::array();
  for (const analysis::NodeFindings& node : nodes) {
    Json findings = Json::array();
    for (const analysis::NodeFinding& each : node.findings) {
      findings.push_back({{"probe", each.probe}, {"text", each.text}, {"fault", each.is_fault}, {"ranks", each.ranks}});
    }
    list.push_back({{"host", node.host}, {"ranks", node.ranks}, {"findings", std::move(findings)}});
  }
  return list;
}

// A ring has a call for each rank, so these are written as text at once.
void append(std::string& text, const record::Mpi& mpi, const record::Operation& operation) {
  const record::Posting& posting = operation.posting;
  const auto out = std::back_inserter(text);
  const auto add = [&](const char* name, int64_t value) {
    if (value == record::any) fmt::format_to(out, R"(,"{}":"any")", name);
    if (value >= 0) fmt::format_to(out, R"(,"{}":{})", name, value);
  };
  const bool is_message = analysis::is_message(posting);
  text += R"({"function":)" + dump(operation.function);
  add(is_collective(posting.need) ? "root" : "peer", posting.peer);
  if (is_message) add("tag", posting.tag);
  if (posting.bytes >= 0) add("bytes", posting.bytes);
  const record::Communicator* communicator = analysis::find_communicator(mpi, posting.communicator);
  if (communicator != nullptr) text += R"(,"communicator":)" + dump(communicator->name);
  if (!is_message && posting.number != 0) add("collective", posting.number);
  text += '}';
}

void append(std::string& text, const analysis::CallRow& row) {
  fmt::format_to(std::back_inserter(text), R"({{"ranks":[{}],"function":{},"details":{})", fmt::join(row.ranks, ","),
                 dump(row.function), dump(row.details));
  if (!row.place.empty()) text += R"(,"place":)" + dump(row.place);
  if (row.is_cause) text += R"(,"cause":true)";
  if (row.call != nullptr) {
    text += R"(,"operations":[)";
    for (const record::Operation& operation : row.call->operations) {
      if (&operation != row.call->operations.data()) text += ',';
      append(text, *row.mpi, operation);
    }
    text += ']';
  }
  text += '}';
}

void add_calls_for_page(const JobView& view, Json& data) {
  constexpr size_t most_rows = 1000;
  data["more_calls"] = view.calls.size() - std::min(view.calls.size(), most_rows);
  data["calls"] = data["cycle"] = Json::array();
  for (const analysis::CallRow& row : std::span(view.calls).first(std::min(view.calls.size(), most_rows))) {
    data["calls"].push_back(
        {{"ranges", analysis::to_ranges(row.ranks)},
         {"cause", row.is_cause},
         {"cells",
          {analysis::name_ranks(row.ranks), escaped(row.function), escaped(row.details), escaped(row.place)}}});
  }
  for (const CycleStop& stop : stops_of_cycle(view)) {
    Json& lines = data["cycle"].emplace_back(Json::array({stop.name}));
    for (const std::string& line : stop.lines) lines.push_back(escaped(line));
  }
}

Json encode_for_page(const std::vector<Branch>& branches, std::string_view unit) {
  Json list = Json::array();
  for (const Branch& branch : branches) {
    Json object{{"members", escaped(analysis::name_members(branch, unit))},
                {"steps", std::vector(branch.steps.begin(), branch.steps.end())},
                {"forks", encode_for_page(branch.forks, unit)}};
    if (branch.has_cause) object["cause"] = true;
    if (branch.lacks_callers) object["detached"] = true;
    if (const Group* group = branch.group) {
      object.update({{"ranges", analysis::to_ranges(group->ranks)},
                     {"state", escaped(group->state)},
                     {"incomplete", escaped(group->incomplete)}});
    }
    list.push_back(std::move(object));
  }
  return list;
}

std::string replace_all(std::string_view text, char letter, std::string_view replacement) {
  std::string result;
  for (const char& each : text) result += each == letter ? replacement : std::string_view(&each, 1);
  return result;
}

std::string as_html(std::string_view text) {
  return replace_all(replace_all(escaped(text), '&', "&amp;"), '<', "&lt;");
}

}  // namespace

std::string view_as_json(const JobView& view) {
  std::vector<int> missing;
  std::ranges::merge(view.killed, view.unheard, std::back_inserter(missing));
  const Json object{{"schema", view_schema},
                    {"verdict",
                     {{"kind", view.verdict.kind},
                      {"ranks", view.verdict.ranks},
                      {"summary", view.verdict.summary},
                      {"cycle", view.verdict.cycle},
                      {"faulty_nodes", view.verdict.faulty_nodes}}},
                    {"nodes", encode(view.nodes)},
                    {"failure", view.failure ? encode(*view.failure) : Json()},
                    {"job", view.job},
                    {"size", view.size ? Json(*view.size) : Json()},
                    {"hosts", view.hosts},
                    {"groups", encode(view, view.groups)},
                    {"other_threads", encode(view, view.other_threads)},
                    {"not_captured", missing},
                    {"notes", view.notes}};
  std::string text = dump(object);
  text.replace(text.size() - 1, 1, R"(,"calls":[)");
  for (const analysis::CallRow& row : view.calls) {
    if (&row != view.calls.data()) text += ',';
    append(text, row);
  }
  text += "]}\n";
  return text;
}

std::string view_as_html(const JobView& view) {
  Json data{{"size", view.size.value_or(0)},
            {"steps", Json::array()},
            {"tree", encode_for_page(analysis::make_tree(view.groups), view.unit())},
            {"threads", encode_for_page(analysis::make_tree(view.other_threads), "thread")}};
  add_calls_for_page(view, data);
  const auto add_lines = [&](const char* name, const std::vector<std::string>& lines) {
    if (!data.contains(name)) data[name] = Json::array();
    for (const std::string& line : lines) data[name].push_back(escaped(line));
  };
  add_lines("failure", failure_lines(view));
  add_lines("faults", finding_lines(view.nodes, true, 20));
  add_lines("findings", finding_lines(view.nodes, false, 1000));
  add_lines("notes", describe_missing(view));
  add_lines("notes", view.notes);
  for (analysis::Step step : view.steps) {
    const std::string function = escaped(std::exchange(step.function, {}));
    data["steps"].push_back(Json::array({function, escaped(analysis::describe(step)), step.is_library}));
  }

  const std::map<std::string_view, std::string> fillings{{"KIND", std::string(view.verdict.kind)},
                                                         {"SUMMARY", as_html(view.verdict.summary)},
                                                         {"JOB", as_html(describe_job(view))},
                                                         // Nothing in it can then end its element.
                                                         {"DATA", replace_all(dump(data), '<', "\\u003c")}};
  std::string html;
  std::string_view rest = page;
  for (size_t start = 0; (start = rest.find("{{")) != std::string_view::npos;) {
    const size_t end = rest.find("}}", start);
    html.append(rest.substr(0, start)).append(fillings.at(rest.substr(start + 2, end - start - 2)));
    rest.remove_prefix(end + 2);
  }
  return html.append(rest);
}

}  // namespace rankstack::render
