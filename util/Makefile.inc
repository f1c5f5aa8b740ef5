include util/cuda/Makefile.inc
include util/dwarf/Makefile.inc
include util/process/Makefile.inc
include util/safe/Makefile.inc
include util/values/Makefile.inc
