// Turns the names that Fortran compilers give to procedures into module::procedure.
#include <span>
#include <string>

#include "mca/language/fortran/manifest.h"
#include "util/safe/strings.h"

namespace rankstack::mca::language_fortran {
namespace {

struct Scheme {
  std::string_view start;
  std::string_view separator;
  std::string_view end;
};

constexpr std::array schemes{
    Scheme{"__", "_MOD_", ""},  // gfortran
    Scheme{"", "_mp_", "_"},    // Intel
    Scheme{"_QM", "P", ""},     // Flang
};

// A submodule's name follows its module's after a dot.
bool is_name(std::string_view text) {
  return !text.empty() && text[0] >= 'a' && text[0] <= 'z' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.") == std::string_view::npos;
}

// Empty if it is none of theirs.
std::string name_in_source(std::string_view symbol) {
  // Its name is only in the debug information.
  if (symbol == "MAIN__" || symbol == "_QQmain") return "(main program)";
  for (const auto& [start, separator, end] : schemes) {
    const size_t middle = symbol.find(separator, start.size());
    if (!symbol.starts_with(start) || middle == std::string_view::npos) continue;
    const std::string_view module = symbol.substr(start.size(), middle - start.size());
    std::string_view rest = symbol.substr(middle + separator.size());
    // A copy, or the body of an OpenMP region, has a suffix.
    std::string_view procedure = safe::take_field(rest, ".");
    if (!procedure.ends_with(end)) continue;
    procedure.remove_suffix(end.size());
    if (!is_name(module) || !is_name(procedure)) continue;
    return std::string(module).append("::").append(procedure).append(
        rest.starts_with("_omp_fn") ? "." + std::string(rest) : "");
  }
  return {};
}

void translate(const rankstack_host* /*host*/, const rankstack_process* /*process*/, const rankstack_thread* threads,
               size_t thread_count, rankstack_translation* translation) {
  for (const rankstack_thread& thread : std::span(threads, thread_count)) {
    for (const rankstack_native_frame& frame : std::span(thread.frames, thread.frame_count)) {
      // Where the debug information has the module, so has the frame's name already.
      const bool is_named = std::string_view(frame.function).find("::") != std::string_view::npos;
      std::string name = name_in_source(frame.function);
      if (name.empty() && !frame.is_inlined && !is_named && frame.symbol != std::string_view("MAIN__")) {
        name = name_in_source(frame.symbol);
      }
      if (!name.empty()) translation->rename(translation, &frame, name.c_str(), frame.file, frame.line);
    }
  }
}

constexpr rankstack_language operations{translate};

}  // namespace

extern const rankstack_component reporter_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &operations};

}  // namespace rankstack::mca::language_fortran
