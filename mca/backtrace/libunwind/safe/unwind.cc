#include "mca/backtrace/libunwind/safe/unwind.h"

#include <cstring>

#include "util/safe/cpu.h"

namespace rankstack::mca::backtrace_libunwind {

Library library;

void unwind(ucontext_t& context, StackTrace& trace) {
  unw_cursor_t cursor;
  if (library.init(&cursor, &context, UNW_INIT_SIGNAL_FRAME) != 0) return;
  bool is_exact = true;
  do {
    unw_word_t pc = 0;
    unw_word_t sp = 0;
    library.get_register(&cursor, UNW_REG_IP, &pc);
    library.get_register(&cursor, UNW_REG_SP, &sp);
    if (pc == 0 || !trace.add(pc, sp, is_exact ? RANKSTACK_FRAME_EXACT : 0)) return;
    // Which frame unw_is_signal_frame marks differs between libunwind's releases.
    const auto& code = safe::cpu::signal_return_code;
    is_exact = std::memcmp(reinterpret_cast<const void*>(pc), code.data(), code.size()) == 0;
  } while (library.step(&cursor) > 0);
}

}  // namespace rankstack::mca::backtrace_libunwind
