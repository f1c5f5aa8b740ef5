RANKSTACK_OPTIONAL_COMPONENT([backtrace], [libunwind], [agent], [
  AS_CASE([$host_cpu], [aarch64], [not_built="on AArch64 it guesses a caller where a return address is signed"],
    [AC_CHECK_DECL([UNW_INIT_SIGNAL_FRAME], [],
      [not_built="libunwind.h 1.3 or later was not found"], [#include <libunwind.h>])])])
