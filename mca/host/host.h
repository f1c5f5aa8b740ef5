// What a component sees of rankstack when the reporter or the command calls it.
#pragma once

#include <rankstack/component.h>

#include <map>
#include <string>

#include "mca/base/parameters.h"

namespace rankstack::mca {

class Host : public rankstack_host {
 public:
  Host(const Parameters& parameters, const Component& component)
      : rankstack_host{look_up}, parameters_(parameters), component_(component) {
    const rankstack_parameter* declared = component.manifest->parameters;
    Parameters::for_each_of(*component.manifest,
                            [&](const Parameter& full) { values_.emplace((declared++)->name, parameters.text(full)); });
  }

  // Why the component cannot work here; empty if it can. This runs the component's code.
  std::string query() const {
    if (component_.not_built != nullptr) return component_.not_built;
    const auto ask = component_.either_half()->query;
    const char* reason = ask != nullptr ? ask(this) : nullptr;
    return reason != nullptr ? reason : "";
  }

  // For built-in components.
  const Parameters& parameters() const { return parameters_; }

  template <class Operations>
  const Operations& operations() const {
    return *static_cast<const Operations*>(component_.either_half()->operations);
  }

 private:
  static const char* look_up(const rankstack_host* host, const char* name) {
    const auto& values = static_cast<const Host*>(host)->values_;
    const auto found = values.find(name);
    return found != values.end() ? found->second.c_str() : nullptr;
  }

  const Parameters& parameters_;
  const Component& component_;
  std::map<std::string, std::string> values_;
};

}  // namespace rankstack::mca
