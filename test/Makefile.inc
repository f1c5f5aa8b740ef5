# The tests run against an installed copy, which `make check` puts in test/stage.
EXTRA_PROGRAMS = %D%/rankstack-tests
test_rankstack_tests_SOURCES =
test_rankstack_tests_CPPFLAGS = $(AM_CPPFLAGS) $(GTEST_CFLAGS)
test_rankstack_tests_LDADD = $(own_libraries) $(RE2_LIBS) $(GTEST_LIBS)
test_rankstack_tests_DEPENDENCIES = $(own_archives)

stage = $(abs_builddir)/%D%/stage
test_environment = RANKSTACK_TEST_SOURCE='$(abs_srcdir)' RANKSTACK_TEST_STAGE='$(stage)' \
  RANKSTACK_TEST_BINDIR='$(bindir)' RANKSTACK_TEST_LIBDIR='$(libdir)' RANKSTACK_TEST_INCLUDEDIR='$(includedir)'

stage: all
	@rm -rf '$(stage)'
	@$(MAKE) -s install DESTDIR='$(stage)' >/dev/null

# Optimising the tests themselves would take longer than it saves.
test-program: all
	@$(MAKE) -s %D%/rankstack-tests CXXFLAGS='$(CXXFLAGS) -O0 -U_FORTIFY_SOURCE'

check-local: stage test-program
	@$(test_environment) $(srcdir)/%D%/run %D%/rankstack-tests

check-gpu: stage
	@$(srcdir)/%D%/device/check-gpu '$(stage)$(bindir)'

soak: stage test-program
	@$(test_environment) $(srcdir)/%D%/soak %D%/rankstack-tests

BENCHMARKS = process commands large symbolize job hang gpu
bench: stage
	@for each in $(BENCHMARKS); do $(srcdir)/%D%/bench/$$each '$(stage)$(bindir)' || exit; done

clean-local:
	rm -rf '$(stage)'

.PHONY: stage test-program check-gpu soak bench
CLEANFILES += %D%/shard-*.log $(EXTRA_PROGRAMS)
EXTRA_DIST += %D%/arm %D%/bench %D%/fuzz %D%/programs %D%/run %D%/soak \
  %D%/device/check-gpu %D%/device/data %D%/view/data \
  %D%/support/compare_with_gdb.py %D%/support/gpu_dumps.py %D%/support/in-guest %D%/support/in-slurm \
  %D%/support/make-guest %D%/support/two-hosts

include test/crash/Makefile.inc
include test/device/Makefile.inc
include test/docs/Makefile.inc
include test/hang/Makefile.inc
include test/install/Makefile.inc
include test/job/Makefile.inc
include test/logs/Makefile.inc
include test/support/Makefile.inc
include test/unit/Makefile.inc
include test/view/Makefile.inc
