// Reading and writing the members of a record's JSON objects. The readers throw at a value of the wrong kind.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "mca/record/findings.h"

namespace rankstack::record {

using nlohmann::json;

// Null for a member that is left out.
inline const json& member(const json& object, const char* name) {
  static const json null;
  const auto found = object.find(name);
  return found != object.end() ? *found : null;
}

template <class T>
T optional_member(const json& object, const char* name) {
  const json& value = member(object, name);
  return value.is_null() ? T() : value.get<T>();
}

inline const json& list(const json& object, const char* name) {
  const json& value = member(object, name);
  if (!value.is_null() && !value.is_array()) throw std::invalid_argument(fmt::format("\"{}\" is not a list", name));
  return value;
}

// A number from 0 up to, but without, `limit`.
inline std::optional<size_t> index_member(const json& object, const char* name, size_t limit) {
  const json& value = member(object, name);
  if (value.is_null()) return std::nullopt;
  if (!value.is_number_unsigned() || value.get<size_t>() >= limit) {
    throw std::invalid_argument(fmt::format("a \"{}\" is not a number below {}", name, limit));
  }
  return value.get<size_t>();
}

inline int64_t time_member(const json& object, const char* name, int64_t otherwise) {
  return static_cast<int64_t>(index_member(object, name, size_t{1} << 62).value_or(otherwise));
}

// Those of a probe, without its facts.
inline std::vector<Finding> finding_lines(const json& object) {
  const auto faults = optional_member<std::set<std::string>>(object, "faults");
  std::vector<Finding> lines;
  for (const json& line : list(object, "lines")) lines.push_back({line, faults.contains(line)});
  return lines;
}

// On one line and in ASCII, whatever bytes a name has.
inline std::string to_text(const json& value) { return value.dump(-1, ' ', true, json::error_handler_t::replace); }

template <class T>
json or_null(const std::optional<T>& value) {
  return value ? json(*value) : json();
}

// A member that is empty, zero or false is left out.
template <class T>
void add_if_set(json& object, const char* name, const T& value) {
  if (value != T()) object[name] = value;
}

}  // namespace rankstack::record
