#include "util/process/environment.h"

#include "util/process/module_file.h"
#include "util/safe/strings.h"

namespace rankstack::process {
namespace {

// A program that uses the variable has its own copy, which libc then uses too.
std::optional<uint64_t> find_variable(const AddressSpace& space, int pid) {
  const std::string program = space.program_path();
  for (const bool is_program : {true, false}) {
    for (const Region& region : space.regions()) {
      const bool is_wanted = is_program ? region.path == program : safe::is_library(region.path, "libc");
      const Module* module = is_wanted ? space.module_at(region.start) : nullptr;
      if (const auto address = module != nullptr ? ModuleSymbols(space, pid, *module).find("__environ") : std::nullopt)
        return address;
    }
  }
  return std::nullopt;
}

}  // namespace

Environment read_environment(const AddressSpace& space, int pid) {
  constexpr size_t most = 1 << 16;
  Environment environment;
  uint64_t list = 0;
  const auto read = [&](uint64_t address, uint64_t& word) { return space.read_now(address, &word, sizeof word); };
  read(find_variable(space, pid).value_or(0), list);
  for (uint64_t index = 0, entry = 0; index < most && read(list + index * sizeof entry, entry) && entry != 0; ++index) {
    const std::string text = space.read_string(entry, 4096);
    std::string_view value = text;
    const std::string_view name = safe::take_field(value, "=");
    environment.emplace(name, value);
  }
  return environment;
}

}  // namespace rankstack::process
