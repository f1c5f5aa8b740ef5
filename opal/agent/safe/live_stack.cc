#include "opal/agent/safe/live_stack.h"

#include <atomic>
#include <new>

#include "mca/backtrace/backtrace.h"
#include "mca/base/built_in.h"
#include "opal/agent/safe/raw_frames.h"
#include "util/safe/scoped_pages.h"

namespace rankstack::agent {
namespace {

struct Workspace {
  mca::StackTrace trace;
  RawFrames frames;
};

constexpr size_t text_size_for(size_t prefix_size) {
  return mca::StackTrace::capacity * (sizeof(safe::Path) + 2 * prefix_size);
}

// Mapping new pages takes longer than all the rest, so one set is kept for whoever finds it free.
constexpr size_t longest_usual_prefix = 256;
struct KeptPages {
  Workspace workspace;
  std::array<char, text_size_for(longest_usual_prefix)> text;
};
KeptPages* kept_pages;
std::atomic<bool> are_kept_pages_taken;

bool print_with(Workspace& workspace, std::span<char> buffer, ucontext_t& context, std::string_view prefix,
                uint32_t strip, safe::FunctionRef<bool(std::string_view)> write) {
  auto& [trace, frames] = workspace;
  trace.clear();
  unwind_live(context, trace);
  if (!frames.resolve_through_loader(trace)) frames.resolve(trace);
  safe::Text text(buffer);
  render::Lines lines(text, prefix);
  frames.write_as_glibc(lines, trace, strip);
  return write(text.view());
}

}  // namespace

// The one unwinder that needs no preparation and takes no lock.
void unwind_live(ucontext_t& context, mca::StackTrace& trace) {
  static_cast<const mca::InProcessUnwinder*>(mca::backtrace_execinfo::agent_half.operations)->unwind(context, trace);
  trace.finish();
}

bool print_live_stack(ucontext_t& context, std::string_view prefix, uint32_t strip,
                      safe::FunctionRef<bool(std::string_view)> write) {
  if (prefix.size() <= longest_usual_prefix && !are_kept_pages_taken.exchange(true)) {
    if (kept_pages == nullptr) kept_pages = safe::map_for_good<KeptPages>();
    const bool is_written =
        kept_pages != nullptr && print_with(kept_pages->workspace, kept_pages->text, context, prefix, strip, write);
    are_kept_pages_taken = false;
    return is_written;
  }
  const size_t text_size = text_size_for(prefix.size());
  const safe::ScopedPages pages(sizeof(Workspace) + text_size);
  return pages && print_with(*new (pages.bytes().data()) Workspace, pages.characters().last(text_size), context, prefix,
                             strip, write);
}

}  // namespace rankstack::agent
