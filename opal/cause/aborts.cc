// Causes of an abort: what the C++ runtime or libc had found wrong.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "mca/record/module_kind.h"
#include "opal/analysis/call_path.h"
#include "opal/cause/evidence.h"
#include "util/dwarf/demangle.h"
#include "util/process/module_file.h"
#include "util/safe/strings.h"

namespace rankstack::cause {
namespace {

constexpr size_t longest_message = 500;

std::string read_message(const Evidence& evidence, uint64_t address) {
  const std::string text = evidence.space.read_string(address, longest_message + 1);
  return std::string(safe::trim(safe::first(text, longest_message))) + (text.size() > longest_message ? "..." : "");
}

// Such as "parse at config.cc:12"; empty if it is not known.
std::string place_of_throw(const Evidence& evidence) {
  if (!evidence.process.thrown_from) return {};
  const std::vector<analysis::Step> path =
      analysis::call_path(evidence.record, evidence.record.stacks[*evidence.process.thrown_from], record::Fate::crash);
  const auto backwards = path | std::views::reverse;
  const auto own = std::ranges::find_if(backwards, analysis::is_users_own);
  if (own == backwards.end()) return {};
  analysis::Step step = *own;
  step.function = dwarf::abridge(step.function);
  return analysis::describe(step);
}

// From a handler, and not because the exception had none.
bool has_program_called_terminate(const Evidence& evidence) {
  const auto& frames = evidence.stack.frames;
  const auto call =
      std::ranges::find(frames, "std::terminate()", [](const record::Frame& each) { return each.source.symbol; });
  return frames.end() - call > 1 && record::kind_of(evidence.record, call[1]) == record::ModuleKind::application &&
         call[1].source.symbol != "__clang_call_terminate";
}

}  // namespace

std::string uncaught_exception(const Evidence& evidence) {
  const node::Exception& exception = evidence.target.request.exception;
  if (exception.type_name == 0) return {};
  const std::string mangled = read_message(evidence, exception.type_name);
  // A star marks a type that is private to its file.
  const std::string type_info =
      dwarf::demangle("_ZTI" + std::string(safe::skip(mangled, mangled.starts_with('*') ? 1 : 0)));
  std::string_view type = type_info;
  if (!safe::take_prefix(type, "typeinfo for ")) type = mangled;
  const std::string place = place_of_throw(evidence);
  return fmt::format(
      "{} {}{}{}",
      has_program_called_terminate(evidence) ? "std::terminate, while handling the exception" : "uncaught exception",
      type, place.empty() ? "" : ", first thrown in " + place,
      exception.what != 0 ? "; what(): " + read_message(evidence, exception.what) : "");
}

// glibc keeps its last words for a debugger. They may be from an earlier abort that the program lived through, unless
// it is libc itself that has now called abort.
std::string failed_check_in_libc(const Evidence& evidence) {
  const auto& frames = evidence.stack.frames;
  const auto call = std::ranges::find(frames, "abort", [](const record::Frame& each) { return each.source.symbol; });
  if (evidence.signal.number != SIGABRT || frames.end() - call < 2 || call[1].module != call->module) return {};
  const process::Module* libc =
      evidence.space.module_at(evidence.target.threads.front().stack.frames[call - frames.begin()].lookup_address());
  const auto variable = libc != nullptr
                            ? process::ModuleSymbols(evidence.space, evidence.process.pid, *libc).find("__abort_msg")
                            : std::nullopt;
  uint64_t block = 0;
  if (!variable || !evidence.space.read(*variable, block) || block == 0) return {};
  // The block starts with its size.
  const std::string message = read_message(evidence, block + sizeof(unsigned));
  const bool is_assertion = std::ranges::any_of(
      frames, [](const record::Frame& each) { return each.source.symbol.starts_with("__assert_"); });
  return message.empty() ? "" : (is_assertion ? "failed assertion: " : "failed check in glibc: ") + message;
}

}  // namespace rankstack::cause
