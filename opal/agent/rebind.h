// Points import slots of the objects that are loaded now at the agent's functions. Objects that are loaded later are
// not reached.
#pragma once

#include <string_view>

namespace rankstack::agent {

struct Rebinding {
  void* (*replacement_for)(std::string_view function);  // null for one that is to be left alone
  bool (*is_wanted)(std::string_view path) = nullptr;   // without it, all objects are
  bool includes_own_functions = false;                  // a library calls those that it exports through a slot too
};

void rebind_imports(const Rebinding& rebinding);

}  // namespace rankstack::agent
