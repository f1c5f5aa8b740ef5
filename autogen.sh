#!/bin/sh
# Makes ./configure. Every folder mca/FRAMEWORK/NAME that has a configure.m4 is a component.
set -eu
cd "$(dirname "$0")"

for file in mca/*/*/configure.m4; do echo "m4_include([$file])"; done >mca/components.m4
for file in mca/*/*/configure.m4; do echo "include ${file%/*}/Makefile.inc"; done >mca/components.am
autoreconf --install
