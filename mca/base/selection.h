// The two ways in which users name components: a selection, and a sink with its argument.
#pragma once

#include <string_view>

#include "mca/base/registry.h"

namespace rankstack::mca {

// "a,b" for only those, "^a,b" for all but those, "all" or "none".
class Selection {
 public:
  explicit Selection(std::string_view text);

  bool includes(std::string_view name) const;
  bool is_valid(const Registry& registry, std::string_view framework) const;

 private:
  std::string_view names_;
  bool excludes_;
};

// "NAME" or "NAME:ARGUMENT".
struct SinkChoice {
  explicit SinkChoice(std::string_view text);

  bool is_valid(const Registry& registry) const;

  std::string_view name;
  std::string_view argument;
};

}  // namespace rankstack::mca
