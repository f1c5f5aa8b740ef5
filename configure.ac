AC_PREREQ([2.69])
m4_define([rankstack_version], [0.1.0])
AC_INIT([rankstack], rankstack_version)
AC_CONFIG_SRCDIR([opal/agent/start.cc])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-pax -Wall -Werror])
AM_SILENT_RULES([yes])

AS_CASE([$host], [x86_64-*linux-gnu* | aarch64-*linux-gnu*], [],
  [AC_MSG_ERROR([rankstack runs on x86-64 and AArch64 Linux with glibc, not on $host])])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_CHECK_TOOL([NM], [nm])
PKG_PROG_PKG_CONFIG

AC_LANG_PUSH([C++])
CXX="$CXX -std=gnu++20"
AC_MSG_CHECKING([whether $CXX has the C++20 library])
AC_COMPILE_IFELSE(
  [AC_LANG_PROGRAM([[#include <algorithm>
                     #include <bit>
                     #include <span>]],
                   [[int cells[1]{}; return std::bit_cast<int>(std::ranges::max(std::span(cells)));]])],
  [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no]); AC_MSG_ERROR([a C++20 compiler is needed, such as GCC 12 or Clang 19])])
# Clang 19 warns of what libstdc++ 12 itself calls there.
AC_MSG_CHECKING([whether std::stable_sort is free of warnings])
AC_COMPILE_IFELSE(
  [AC_LANG_PROGRAM([[#pragma GCC diagnostic error "-Wdeprecated-declarations"
                     #include <algorithm>]],
                   [[int cells[2]{}; std::stable_sort(cells, cells + 2);]])],
  [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no]); CXX="$CXX -Wno-deprecated-declarations"])
AC_LANG_POP([C++])
AC_CHECK_FUNC([sigdescr_np], [], [AC_MSG_ERROR([glibc 2.32 or later is needed])])
AC_SEARCH_LIBS([dlopen], [dl])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AM_CONDITIONAL([CAN_RUN_PROGRAMS], [test "$cross_compiling" = no])

summary="Libraries"
RANKSTACK_REQUIRE([LIBDW], [libdw], [0.175], [libdw-dev])
RANKSTACK_REQUIRE([LIBDEFLATE], [libdeflate], [1.0], [libdeflate-dev])
RANKSTACK_REQUIRE([LIBZSTD], [libzstd], [1.0], [libzstd-dev])
RANKSTACK_REQUIRE([FMT], [fmt], [9], [libfmt-dev])
RANKSTACK_REQUIRE([JSON], [nlohmann_json], [3.9], [nlohmann-json3-dev])
RANKSTACK_REQUIRE([CLI11], [CLI11], [2.1], [libcli11-dev])
RANKSTACK_REQUIRE([RE2], [re2], [0], [libre2-dev])
RANKSTACK_REQUIRE_LIBIBERTY
AS_IF([test -n "$missing"], [AC_MSG_ERROR([these libraries are missing:$missing])])

PKG_CHECK_MODULES([GTEST], [gmock_main], [have_gtest=yes], [have_gtest="no, so make check cannot run"])
RANKSTACK_SUMMARY([GoogleTest], [$have_gtest])

AC_ARG_WITH([openmpi-sysconfdir],
  [AS_HELP_STRING([--with-openmpi-sysconfdir=DIR],
    [where rankstack run reads openmpi-mca-params.conf @<:@from ompi_info, or /etc/openmpi@:>@])], [],
  [with_openmpi_sysconfdir=$(ompi_info --path sysconfdir --parsable 2>/dev/null | sed -n 's/^path:sysconfdir://p')])
: "${with_openmpi_sysconfdir:=/etc/openmpi}"
AC_DEFINE_UNQUOTED([OPENMPI_SYSCONFDIR], ["$with_openmpi_sysconfdir"], [Where Open MPI has its parameter files.])
RANKSTACK_SUMMARY([Open MPI parameters], [$with_openmpi_sysconfdir])

summary="$summary
Components"
m4_include([mca/components.m4])

AC_DEFINE([AGENT_SONAME], ["librankstack.so.0"], [The file name of the agent.])
AC_DEFINE([PACKAGE_VERSION_NUMBERS], [m4_translit(rankstack_version, [.], [,])], [The version, as three numbers.])

AC_CONFIG_FILES([Makefile mca/base/built_in.h])
AC_OUTPUT

cat <<END

rankstack $PACKAGE_VERSION, to be installed in $prefix
$summary
END
