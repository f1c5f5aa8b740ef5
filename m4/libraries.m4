# RANKSTACK_REQUIRE(VARIABLE, MODULE, LEAST-VERSION, DEBIAN-PACKAGE)
# Sets VARIABLE_CFLAGS and VARIABLE_LIBS from pkg-config, or adds to the list of what is missing.
AC_DEFUN([RANKSTACK_REQUIRE], [
  PKG_CHECK_MODULES([$1], [$2 >= $3],
    [RANKSTACK_SUMMARY([$2], [$($PKG_CONFIG --modversion $2 2>/dev/null || echo given)])],
    [missing="$missing
  $2 $3 or later (Debian: $4)"])
])
