#include "util/process/unwind_tables.h"

#include "util/process/module_file.h"

namespace rankstack::process {

dwarf::UnwindTable* unwind_table_of(const AddressSpace& space, int pid, const Module& module) {
  static std::map<ModuleKey, std::unique_ptr<dwarf::UnwindTable>> tables;
  const ModuleKey key = key_of(module);
  if (const auto known = tables.find(key); known != tables.end()) return known->second.get();

  auto file = open_module_file(space, pid, module);
  if (!file) file = copy_module_from_memory(space, module);
  auto table = file ? std::make_unique<dwarf::UnwindTable>(std::move(*file)) : nullptr;
  return tables.emplace(key, std::move(table)).first->second.get();
}

const dwarf::UnwindRule* unwind_rule_at(const AddressSpace& space, int pid, uint64_t address) {
  const Module* module = space.module_at(address);
  dwarf::UnwindTable* table = module != nullptr ? unwind_table_of(space, pid, *module) : nullptr;
  return table != nullptr ? table->rule_at(address - module->image.bias) : nullptr;
}

}  // namespace rankstack::process
