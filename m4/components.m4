# RANKSTACK_COMPONENT(FRAMEWORK, NAME, HALVES, [CHECKS])
# Declares a built-in component. HALVES is "agent", "reporter" or both. CHECKS may set not_built to the reason
# why it cannot be built. Defines the Automake conditional BUILD_FRAMEWORK_NAME.
AC_DEFUN([RANKSTACK_COMPONENT], [
  not_built=
  $4
  AM_CONDITIONAL([BUILD_$1_$2], [test -z "$not_built"])
  RANKSTACK_SUMMARY([$1 $2], [${not_built:+no: }${not_built:-yes}])
  RANKSTACK_APPEND_LINE([component_includes], ["#include \"mca/$1/$2/manifest.h\""])

  in_agent=".manifest = &$1_$2::manifest${not_built:+, .not_built = \"$not_built\"}"
  in_reporter=$in_agent
  AS_IF([test -z "$not_built"], [
    for half in $3; do
      RANKSTACK_APPEND_LINE([component_halves],
        ["namespace $1_$2 { extern const rankstack_component ${half}_half; }"])
      member=", .${half}_half = &$1_$2::${half}_half"
      in_reporter=$in_reporter$member
      test $half = reporter || in_agent=$in_agent$member
    done])
  RANKSTACK_APPEND_LINE([agent_components], ["  registry.add({$in_agent});"])
  RANKSTACK_APPEND_LINE([reporter_components], ["  registry.add({$in_reporter});"])
])

# RANKSTACK_OPTIONAL_COMPONENT(FRAMEWORK, NAME, HALVES, CHECKS)
# The same for one that needs a library: --without-NAME leaves it out, and --with-NAME insists on it.
AC_DEFUN([RANKSTACK_OPTIONAL_COMPONENT], [
  AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [leave out the $2 $1 component])])
  RANKSTACK_COMPONENT([$1], [$2], [$3], [
    AS_IF([test "$with_$2" = no], [not_built="configured with --without-$2"], [$4])
    AS_IF([test "$with_$2" = yes && test -n "$not_built"], [AC_MSG_ERROR([$not_built])])
  ])
])

# RANKSTACK_APPEND_LINE(VARIABLE, WORD)
# The variable is substituted in mca/base/built_in.h, but kept out of the Makefile.
AC_DEFUN([RANKSTACK_APPEND_LINE], [
  AC_SUBST([$1])
  AM_SUBST_NOTMAKE([$1])
  $1="$$1
"$2
])

# RANKSTACK_SUMMARY(LABEL, TEXT)
# Adds a row to the table with which configure ends.
AC_DEFUN([RANKSTACK_SUMMARY], [
  summary="$summary
$(printf '  %-22s %s' "$1" "$2")"
])
