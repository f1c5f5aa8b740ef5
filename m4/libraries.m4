# RANKSTACK_REQUIRE(VARIABLE, MODULE, LEAST-VERSION, DEBIAN-PACKAGE)
# Sets VARIABLE_CFLAGS and VARIABLE_LIBS from pkg-config, or adds to the list of what is missing.
AC_DEFUN([RANKSTACK_REQUIRE], [
  PKG_CHECK_MODULES([$1], [$2 >= $3],
    [RANKSTACK_SUMMARY([$2], [$($PKG_CONFIG --modversion $2 2>/dev/null || echo given)])],
    [missing="$missing
  $2 $3 or later (Debian: $4)"])
])

# RANKSTACK_REQUIRE_LIBIBERTY
# It has no pkg-config file, and distributions put its header in different places.
AC_DEFUN([RANKSTACK_REQUIRE_LIBIBERTY], [
  AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [demangle_h=$ac_header; break])
  AC_CHECK_LIB([iberty], [rust_demangle_callback], [:], [demangle_h=])
  AC_DEFINE_UNQUOTED([DEMANGLE_HEADER], [<$demangle_h>], [The header of libiberty's demanglers.])
  AS_IF([test -n "$demangle_h"], [RANKSTACK_SUMMARY([libiberty], [yes])], [missing="$missing
  libiberty from binutils 2.38 or later (Debian: libiberty-dev)"])
])
