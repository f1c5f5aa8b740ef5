// For a report without a stack.
#include "mca/backtrace/none/manifest.h"

namespace rankstack::mca::backtrace_none {
namespace {

const char* unwind(const rankstack_host* /*host*/, const rankstack_process* /*process*/, const uint64_t* /*registers*/,
                   rankstack_frames* /*frames*/) {
  return "the backtrace component is none";
}

constexpr rankstack_backtrace operations{unwind};

}  // namespace

extern const rankstack_component reporter_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &operations};

}  // namespace rankstack::mca::backtrace_none
