// Puts each thread's Python frames in their place among its native ones.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <stdexcept>

#include "mca/host/subject.h"
#include "mca/language/python/interpreter.h"
#include "mca/language/python/manifest.h"
#include "util/safe/cpu.h"
#include "util/safe/deadline.h"
#include "util/safe/strings.h"

namespace rankstack::mca::language_python {
namespace {

using namespace std::chrono_literals;
using Native = const rankstack_native_frame*;

bool is_loop(Native frame) { return std::string_view(frame->symbol).starts_with("_PyEval_EvalFrameDefault"); }

bool is_shutdown(Native frame) { return std::string_view(frame->symbol).starts_with("Py_FinalizeEx"); }

// What only passes a call on from Python.
bool is_glue(std::string_view path) {
  return path.find("/lib-dynload/") != std::string_view::npos || path.find("/mpi4py/") != std::string_view::npos ||
         safe::is_library(path, "libffi");
}

class ThreadTranslator {
 public:
  ThreadTranslator(const rankstack_thread& thread, std::string_view interpreter_path) : path_(interpreter_path) {
    for (const rankstack_native_frame& frame : std::span(thread.frames, thread.frame_count)) {
      if (!frame.is_inlined) natives_.push_back(&frame);
    }
  }

  // A sampled thread has gone on, and its Python frames are read only now. They belong with the native ones if it is
  // still, or again, in the same call out of the interpreter.
  void translate(const process::AddressSpace& space, Interpreter& interpreter, uint64_t state,
                 rankstack_translation* out) {
    constexpr int most_looks = 100;
    std::optional<std::vector<PythonFrame>> frames;
    bool is_unmoved = false;
    for (int look = 0; look < most_looks && !is_unmoved; ++look) {
      if (look != 0) safe::sleep_for(10us);
      const bool was_in_call = is_in_same_call(space);
      if (!was_in_call && frames) continue;
      auto found = interpreter.frames_of(state);
      is_unmoved = found && was_in_call && is_in_same_call(space);
      if (found) frames = std::move(found);
    }
    if (!frames || frames->empty() || natives_.empty()) return;

    const std::vector<size_t> places = place(*frames);
    for (size_t index = 0; index < frames->size(); ++index) {
      const PythonFrame& frame = (*frames)[index];
      out->add(out, natives_[places[index]], frame.function, frame.file, frame.line);
    }
    fold(is_unmoved ? 0 : std::max(places.front(), innermost_loop()), places.back(), out);
  }

  // mpi4py calls MPI_Finalize or MPI_Abort from there, when neither frames nor the exception are left.
  bool translate_shutdown(rankstack_translation* out) const {
    const auto shutdown = std::ranges::find_if(natives_, is_shutdown);
    if (shutdown == natives_.end() || std::ranges::any_of(natives_, is_loop)) return false;
    out->add(out, *shutdown, "<end of script, or uncaught exception>", "", 0);
    fold(0, shutdown - natives_.begin(), out);
    return true;
  }

 private:
  void fold(size_t outdated_count, size_t outermost_place, rankstack_translation* out) const {
    // The outermost is _start, unless the stack has broken off.
    for (size_t index = 0; index < std::max(natives_.size() - 1, outermost_place + 1); ++index) {
      const Native frame = natives_[index];
      if (index < outdated_count || (is_own(frame) && !is_programs_own(frame)) || is_glue(frame->module))
        out->fold(out, frame);
    }
  }

  bool is_own(Native frame) const { return frame->module == path_; }

  // The interpreter may be linked into a program that has code of its own.
  bool is_programs_own(Native frame) const {
    const std::string_view name = safe::base_name(path_);
    const std::string_view symbol = frame->symbol;
    return !name.starts_with("python") && !name.starts_with("libpython") && !symbol.starts_with("Py") &&
           !symbol.starts_with("_Py");
  }

  size_t innermost_loop() const {
    const auto found = std::ranges::find_if(natives_, is_loop);
    return found != natives_.end() ? found - natives_.begin() : 0;
  }

  // By the return addresses on its stack. Those deep inside a library change while the call lasts.
  bool is_in_same_call(const process::AddressSpace& space) const {
    const size_t loop = innermost_loop();
    size_t first = loop;
    while (first != 0 && is_own(natives_[first])) --first;
    if (natives_.empty() || is_own(natives_[first])) return true;
    if (first != 0 && natives_[first - 1]->module == std::string_view(natives_[first]->module)) --first;
    return std::ranges::all_of(std::span(natives_).first(loop + 1).subspan(first), [&](Native frame) {
      return (frame->flags & RANKSTACK_FRAME_EXACT) != 0 || frame->sp == 0 || has_return_address_still(space, frame);
    });
  }

  // It lay somewhere in the frame of the function that was called, unless that had left it in a register.
  bool has_return_address_still(const process::AddressSpace& space, Native frame) const {
    uint64_t then = 0;
    for (uint64_t slot = frame->sp - sizeof then; slot >= std::min(natives_[0]->sp, frame->sp - sizeof then);
         slot -= sizeof then) {
      if (!space.read(slot, then)) return false;
      if (safe::cpu::without_signature(then) != frame->pc) continue;
      uint64_t now = 0;
      return space.read_now(slot, &now, sizeof now) && now == then;
    }
    return safe::cpu::has_link_register;
  }

  // For each call of the loop, innermost first, the native frame that stands for it.
  std::vector<size_t> list_loops(size_t count) const {
    std::vector<size_t> loops;
    std::optional<std::pair<size_t, size_t>> gap;  // its places among the loops and among the frames
    for (size_t index = 0; index < natives_.size(); ++index) {
      const Native frame = natives_[index];
      if (is_loop(frame)) loops.push_back(index);
      if (frame->left_out != 0 && frame->cycle == 0) gap = {loops.size(), index};
      for (size_t step = 0; frame->cycle != 0 && frame->cycle <= index + 1 && step < frame->left_out; ++step) {
        if (is_loop(natives_[index + 1 - frame->cycle + step % frame->cycle])) loops.push_back(index);
      }
    }
    if (gap && loops.size() < count)
      loops.insert(loops.begin() + static_cast<ptrdiff_t>(gap->first), count - loops.size(), gap->second);
    return loops;
  }

  // For each Python frame, the index of the native one that runs it.
  std::vector<size_t> place(const std::vector<PythonFrame>& frames) const {
    std::vector<size_t> loops = list_loops(std::ranges::count(frames, true, &PythonFrame::is_entry));
    std::vector<size_t> places(frames.size());
    size_t current = natives_.size() - 1;
    // From the outside, where the two agree even if the thread has moved.
    for (size_t index = frames.size(); index-- > 0;) {
      const PythonFrame& frame = frames[index];
      if (frame.anchor != 0 && natives_[0]->sp != 0) {
        size_t holder = current;
        while (holder != 0 && natives_[holder]->sp > frame.anchor) --holder;
        if (is_own(natives_[holder]) || natives_[holder]->left_out != 0) current = holder;
      } else if (frame.is_entry && !loops.empty()) {
        current = std::min(current, loops.back());
        loops.pop_back();
      }
      places[index] = current;
    }
    return places;
  }

  std::string_view path_;
  std::vector<Native> natives_;
};

const process::Module* find_interpreter(const Subject& subject, std::span<const rankstack_thread> threads) {
  const process::Module* likely = nullptr;
  for (const rankstack_thread& thread : threads) {
    for (const rankstack_native_frame& frame : std::span(thread.frames, thread.frame_count)) {
      const std::string_view name = safe::base_name(frame.module);
      if (is_loop(&frame)) return subject.space.module_at(frame.pc - 1);
      if (likely == nullptr && (name.starts_with("libpython") || name.starts_with("python")))
        likely = subject.space.module_at(frame.pc - 1);
    }
  }
  return likely;
}

void translate(const rankstack_host* /*host*/, const rankstack_process* process, const rankstack_thread* first_thread,
               size_t thread_count, rankstack_translation* translation) {
  const Subject& subject = Subject::of(process);
  const std::span threads(first_thread, thread_count);
  const process::Module* module = find_interpreter(subject, threads);
  if (module == nullptr) return;
  const process::ModuleSymbols symbols(subject.space, subject.pid, *module);
  if (!symbols.find("_PyEval_EvalFrameDefault")) return;
  try {
    Interpreter interpreter(subject.space, symbols, symbols.find("_PyRuntime").value_or(0));
    const std::multimap<int, uint64_t> states = interpreter.threads();
    for (const rankstack_thread& thread : threads) {
      ThreadTranslator translator(thread, module->path);
      if (translator.translate_shutdown(translation)) continue;
      const auto [first, end] = states.equal_range(thread.id);
      for (const auto& [id, state] : std::ranges::subrange(first, end)) {
        translator.translate(subject.space, interpreter, state, translation);
      }
    }
  } catch (const std::runtime_error& unknown) {
    translation->note(
        translation,
        fmt::format("only native frames are shown: {} is not among the versions that rankstack can read, 3.{} to 3.{}",
                    unknown.what(), layouts.front().minor_version, layouts.back().minor_version)
            .c_str());
  }
}

constexpr rankstack_language operations{translate};

}  // namespace

extern const rankstack_component reporter_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &operations};

}  // namespace rankstack::mca::language_python
