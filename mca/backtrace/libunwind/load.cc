// Loads libunwind with RTLD_LOCAL. Linked to a preloaded library, its _Unwind_* functions would take over the
// program's exceptions and pthread_exit.
#include <dlfcn.h>

#include "mca/backtrace/libunwind/manifest.h"
#include "mca/backtrace/libunwind/safe/unwind.h"

// libunwind's names are macros for symbols such as _ULx86_64_step.
#define QUOTED(symbol) #symbol
#define LOOK_UP(handle, function) reinterpret_cast<decltype(&(function))>(dlsym(handle, QUOTED(function)))

namespace rankstack::mca::backtrace_libunwind {
namespace {

const char* load(const rankstack_host* /*host*/) {
  void* handle = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return dlerror();
  library = {LOOK_UP(handle, unw_init_local2), LOOK_UP(handle, unw_step), LOOK_UP(handle, unw_get_reg)};
  const bool is_whole = library.init != nullptr && library.step != nullptr && library.get_register != nullptr;
  return is_whole ? nullptr : "libunwind.so.8 is older than 1.3";
}

constexpr InProcessUnwinder operations{unwind};

}  // namespace

extern const rankstack_component agent_half{RANKSTACK_COMPONENT_VERSION, &manifest, load, &operations};

}  // namespace rankstack::mca::backtrace_libunwind
