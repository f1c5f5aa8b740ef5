#include "mca/base/selection.h"

#include "util/safe/strings.h"

namespace rankstack::mca {

Selection::Selection(std::string_view text) : names_(safe::trim(text)), excludes_(safe::take_prefix(names_, "^")) {
  if (!excludes_ && (names_.empty() || safe::equals_in_any_case(names_, "all"))) {
    names_ = {};
    excludes_ = true;
  }
}

bool Selection::includes(std::string_view name) const {
  for (std::string_view rest = names_; !rest.empty();) {
    if (safe::equals_in_any_case(safe::trim(safe::take_field(rest, ",")), name)) return !excludes_;
  }
  return excludes_;
}

bool Selection::is_valid(const Registry& registry, std::string_view framework) const {
  if (!excludes_ && safe::equals_in_any_case(names_, "none")) return true;
  for (std::string_view rest = names_; !rest.empty();) {
    if (registry.find(framework, safe::trim(safe::take_field(rest, ","))) == nullptr) return registry.is_incomplete;
  }
  return true;
}

SinkChoice::SinkChoice(std::string_view text)
    : name(safe::trim(safe::take_field(text, ":"))), argument(safe::trim(text)) {
  if (name.empty() && argument.empty()) name = "none";  // as in Open MPI
}

bool SinkChoice::is_valid(const Registry& registry) const {
  const Component* sink = registry.find("sink", name);
  if (sink == nullptr) return registry.is_incomplete;
  const auto* operations = static_cast<const rankstack_sink*>(sink->either_half()->operations);
  return argument.empty() || (operations->flags & RANKSTACK_SINK_TAKES_ARGUMENT) != 0;
}

}  // namespace rankstack::mca
