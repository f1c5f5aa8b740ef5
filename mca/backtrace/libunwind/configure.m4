RANKSTACK_OPTIONAL_COMPONENT([backtrace], [libunwind], [agent], [
  AC_CHECK_DECL([UNW_INIT_SIGNAL_FRAME], [],
    [not_built="libunwind.h 1.3 or later was not found"], [#include <libunwind.h>])])
