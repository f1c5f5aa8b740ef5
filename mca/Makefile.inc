pkginclude_HEADERS = %D%/include/rankstack/component.h

include mca/backtrace/Makefile.inc
include mca/base/Makefile.inc
include mca/host/Makefile.inc
include mca/language/Makefile.inc
include mca/probe/Makefile.inc
include mca/record/Makefile.inc
include mca/sink/Makefile.inc
include mca/components.am
