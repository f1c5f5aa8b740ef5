// `rankstack probe`: what the probes find on this node now.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "mca/record/json.h"
#include "mca/record/json_members.h"
#include "opal/capture/probes.h"
#include "opal/node/identity.h"
#include "opal/render/finding_text.h"
#include "opal/render/view_formats.h"
#include "opal/tools/command.h"
#include "opal/tools/streams.h"

namespace rankstack::tools {
namespace {

using Results = std::vector<capture::CheckResult>;

size_t count_faults(const Results& results) {
  size_t count = 0;
  for (const auto& result : results)
    count += std::ranges::count(result.findings.lines, true, &record::Finding::is_fault);
  return count;
}

std::string as_text(std::string_view host, const Results& results) {
  const size_t faults = count_faults(results);
  std::string text =
      fmt::format("{}: {} fault{}\n", host, faults == 0 ? "no" : std::to_string(faults), faults > 1 ? "s" : "");
  for (const auto& result : results) {
    std::vector<record::Finding> lines = result.findings.lines;
    if (lines.empty())
      lines = {{result.unavailable.empty() ? "nothing notable" : "unavailable: " + result.unavailable}};
    for (const record::Finding& line : lines) text += render::escaped(render::describe({line, result.probe})) + '\n';
  }
  return text;
}

std::string as_json(std::string_view host, const Results& results) {
  nlohmann::json object{
      {"schema", 1}, {"host", host}, {"fault", count_faults(results) > 0}, {"probes", nlohmann::json::object()}};
  for (const auto& result : results) {
    nlohmann::json& probe = object["probes"][result.probe] = result.findings;
    if (!result.unavailable.empty()) probe["unavailable"] = result.unavailable;
  }
  return record::to_text(object) + '\n';
}

}  // namespace

int probe(const Assignments& assignments, bool is_json) {
  const Setup setup(assignments);
  // A prolog holds up the job, and a driver that takes this long is not well.
  const std::chrono::seconds time(std::min(setup.parameters.integer(mca::declared::timeout), 10L));
  const Results results = capture::check_health(setup.parameters, safe::Deadline::after(time));
  node::Identity here{};
  node::read_identity(here, node::Moment::process_start);
  write_output((is_json ? as_json : as_text)(here.host.data(), results));
  return count_faults(results) > 0 ? 1 : 0;
}

}  // namespace rankstack::tools
