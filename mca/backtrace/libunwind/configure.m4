AC_ARG_WITH([libunwind], [AS_HELP_STRING([--without-libunwind], [leave out the libunwind backtrace component])])
RANKSTACK_COMPONENT([backtrace], [libunwind], [agent], [
  AS_IF([test "$with_libunwind" = no],
    [not_built="configured with --without-libunwind"],
    [AC_CHECK_DECL([UNW_INIT_SIGNAL_FRAME], [],
      [not_built="libunwind.h 1.3 or later was not found"], [#include <libunwind.h>])])
  AS_IF([test "$with_libunwind" = yes && test -n "$not_built"], [AC_MSG_ERROR([$not_built])])
])
