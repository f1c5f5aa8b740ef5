// A stack as a person reads it: from main inwards, by source position, and without what the libraries do inside a call.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "mca/record/record.h"

namespace rankstack::analysis {

struct Step {
  std::string function;
  std::string file;
  uint32_t line = 0;
  std::string site;             // tells calls apart where there is no line, as "libm.so.6+0x1f40"
  bool is_library = false;      // of MPI or of a runtime
  bool is_interpreter = false;  // of the runtime of the program's language

  auto operator<=>(const Step&) const = default;
};

// The whole path of a thread that MPI has started.
inline constexpr const char* mpi_thread_step = "MPI's own thread";

// Outermost first. `fate` is that of a thread that failed, and else `running`. A crash keeps all its frames; an abort
// or an exit those of the program, even in a callback; a running thread none inside its call of MPI.
std::vector<Step> call_path(const record::Record& record, const record::Stack& stack, record::Fate fate);

// What a system header has inlined, such as std::this_thread::sleep_for, is not.
bool is_users_own(const Step& step);

// Templates can make a name fill the screen. The record keeps all of it.
std::string shortened(const std::string& name);

// Such as "solve at cg.c:40". A very long name loses its template arguments and parameters.
std::string describe(const Step& step);

// Such as "MPI_Barrier, called from main at main.c:31", with at most `callers` steps of the program's own. If the last
// has no line, the nearest that has one follows, or else the nearest with a name: "..., under main at main.c:31".
std::string describe_innermost(std::span<const Step> path, size_t callers);

// The innermost step of the program's own that has a line, or null.
const Step* innermost_with_line(std::span<const Step> path);

// The name by which users know the function that a frame's code belongs to; empty if it has none.
std::string outer_function(const record::Record& record, const record::Frame& frame);

}  // namespace rankstack::analysis
