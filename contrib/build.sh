# shellcheck shell=bash
# Builds rankstack in a folder of its own. Sourced, not run.

source_folder=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { echo "$output" >&2 && return 1; }
}

# The flags of the checked builds, which share a compiler cache. Distributions harden their builds in this way. Lines
# are all that the tests need of rankstack's own debug information, and the rest takes a while to make.
# shellcheck disable=SC2034
checked_flags=(CXX='ccache g++' CXXFLAGS='-O2 -g1 -fstack-protector-strong' CPPFLAGS=-D_FORTIFY_SOURCE=2)
export CCACHE_DIR=${CCACHE_DIR:-$source_folder/build/cache} CCACHE_NOHASHDIR=1 CCACHE_IGNOREOPTIONS=-Werror

# configure_in FOLDER [OPTION]...: enters the folder, and runs configure unless it last ran there with these options.
configure_in() {
  [[ -x $source_folder/configure ]] || quietly "$source_folder/autogen.sh"
  mkdir -p "$1"
  cd "$1" || return
  shift
  # configure refuses a source folder with a space in its name, so it is given a relative one.
  local configure=("$(realpath --relative-to=. "$source_folder")/configure" "$@")
  [[ -f Makefile && $(cat configured-with 2>/dev/null) == "${configure[*]}" ]] && return
  [[ ! -f Makefile ]] || quietly make clean
  quietly "${configure[@]}"
  echo "${configure[*]}" >configured-with
}
