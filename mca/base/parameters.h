// The values of the parameters: the user's settings, checked against the declarations.
#pragma once

#include <string_view>

#include "mca/base/declarations.h"
#include "mca/base/registry.h"
#include "mca/base/settings.h"
#include "util/safe/text.h"

namespace rankstack::mca {

struct Value {
  // Valid for its type, and so the default where the setting is bad. It lives as long as the settings.
  std::string_view text;
  const Setting* setting = nullptr;  // null for the default
};

class Parameters {
 public:
  Parameters(const Settings& settings, const Registry& registry) : settings_(settings), registry_(registry) {}

  const Settings& settings() const { return settings_; }
  const Registry& registry() const { return registry_; }

  // rankstack's own, then those of each component.
  void for_each(safe::FunctionRef<void(const Parameter&)> visit) const;
  static void for_each_of(const rankstack_manifest& manifest, safe::FunctionRef<void(const Parameter&)> visit);

  Value value(const Parameter& parameter) const;
  std::string_view text(const Parameter& parameter) const { return value(parameter).text; }
  bool flag(const Parameter& parameter) const { return text(parameter) == "true"; }
  long integer(const Parameter& parameter) const;
  // Whether the user set it to something that is not valid.
  bool is_bad(const Parameter& parameter) const;

  void describe_valid_values(const Parameter& parameter, safe::Text& text) const;
  // Complains once of each bad value and each unknown name.
  void check(Complain complain) const;

 private:
  const Settings& settings_;
  const Registry& registry_;
};

// Such as "environment" or "file /etc/openmpi/openmpi-mca-params.conf:12".
void describe_source(const Setting* setting, safe::Text& text);

}  // namespace rankstack::mca
