// The record as JSON, and the parts of it that pass between the reporter's processes.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "mca/record/record.h"

namespace rankstack::record {

struct ModuleFindings {
  dwarf::Symbolized symbolized;
  std::vector<Inspection> inspections;  // one for each process that failed with a frame in it
};

// With its newline.
std::string to_json_line(const Record& record);

// As the record has them.
void to_json(nlohmann::json& object, const Findings& findings);
void from_json(const nlohmann::json& object, Findings& findings);

// The unpacking functions throw if the bytes did not come from the packing one.
std::string pack(const ModuleFindings& findings);
ModuleFindings unpack_module_findings(std::string_view bytes);

std::string pack(const Probed& probed);
Probed unpack_probed(std::string_view bytes);

std::string pack(const Baseline& baseline);
Baseline unpack_baseline(std::string_view bytes);

std::string pack(const std::vector<Inspection>& inspections);
std::vector<Inspection> unpack_inspections(std::string_view bytes);

std::string pack(const Translation& translation);
Translation unpack_translation(std::string_view bytes);

}  // namespace rankstack::record
