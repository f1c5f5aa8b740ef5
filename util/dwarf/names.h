// The names of the functions that DWARF describes.
#pragma once

#include <elfutils/libdw.h>

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "util/dwarf/frame.h"

namespace rankstack::dwarf {

class FunctionNames {
 public:
  // It lives as long as this object.
  const Function* of(Dwarf_Die function);
  // Such as "solver::Grid::", for any entry.
  std::string enclosing_scopes(Dwarf_Die declaration);

 private:
  const Function* describe(Dwarf_Die function);
  Dwarf_Die* child_holding(Dwarf_Die& parent, const Dwarf_Die& target);

  std::deque<Function> functions_;
  // By the address of an entry, and of a mangled name, so that each is demangled once.
  std::unordered_map<const void*, const Function*> known_;
  std::unordered_map<const void*, std::vector<Dwarf_Die>> children_;
};

}  // namespace rankstack::dwarf
