#include "mca/record/module_kind.h"

#include <algorithm>
#include <initializer_list>

#include "util/safe/strings.h"

namespace rankstack::record {

ModuleKind kind_of(const Record& record, const Frame& frame) {
  return frame.module ? kind_of(record.modules[*frame.module].path) : ModuleKind::application;
}

ModuleKind kind_of(std::string_view path) {
  const std::string_view name = safe::base_name(path);
  const auto starts_with_any = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
  };
  if (starts_with_any({"libc.so", "libc-2.", "libpthread", "ld-linux", "[vdso]", "libstdc++", "libc++", "libgcc_s",
                       "libgfortran", "libgomp", "libomp.", "libiomp", "libevent", "librankstack"})) {
    return ModuleKind::runtime;
  }
  if (starts_with_any({"libmpi.", "libmpi_", "libmpich", "libmpifort", "libopen-pal", "libopen-rte", "libpmix", "mca_",
                       "libucs.", "libucp.", "libuct", "libucm.", "libfabric", "libpsm", "libmca_common_"})) {
    return ModuleKind::mpi;
  }
  return ModuleKind::application;
}

bool is_system_header(std::string_view file) {
  return file.starts_with("/usr/include/") || file.find("/include/c++/") != std::string_view::npos;
}

size_t end_of_runtime_failure(const Record& record, const Stack& stack) {
  const auto is_programs = [&](const Frame& frame) {
    return !frame.interpreted.empty() || (!frame.is_runtime && kind_of(record, frame) == ModuleKind::application);
  };
  const auto first = std::ranges::find_if(stack.frames, is_programs);
  return std::max<size_t>(first - stack.frames.begin(), 1);
}

}  // namespace rankstack::record
