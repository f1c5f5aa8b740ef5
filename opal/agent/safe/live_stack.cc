#include "opal/agent/safe/live_stack.h"

#include <new>

#include "mca/backtrace/backtrace.h"
#include "mca/base/built_in.h"
#include "opal/agent/safe/raw_frames.h"
#include "util/safe/scoped_pages.h"

namespace rankstack::agent {

// The one unwinder that needs no preparation and takes no lock.
void unwind_live(ucontext_t& context, mca::StackTrace& trace) {
  static_cast<const mca::InProcessUnwinder*>(mca::backtrace_execinfo::agent_half.operations)->unwind(context, trace);
  trace.finish();
}

bool print_live_stack(ucontext_t& context, std::string_view prefix, uint32_t strip,
                      safe::FunctionRef<bool(std::string_view)> write) {
  struct Workspace {
    mca::StackTrace trace;
    RawFrames frames;
  };
  const size_t text_size = mca::StackTrace::capacity * (sizeof(safe::Path) + 2 * prefix.size());
  const safe::ScopedPages pages(sizeof(Workspace) + text_size);
  if (!pages) return false;
  auto& [trace, frames] = *new (pages.bytes().data()) Workspace;
  safe::Text text(pages.characters().last(text_size));
  render::Lines lines(text, prefix);

  unwind_live(context, trace);
  frames.resolve(trace);
  frames.write_as_glibc(lines, trace, strip);
  return write(text.view());
}

}  // namespace rankstack::agent
