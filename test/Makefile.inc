# The tests run against an installed copy, which `make check` puts in test/stage.
if HAVE_GTEST
check_PROGRAMS = %D%/rankstack-tests
endif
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

check-local: stage
	@$(MAKE) -s %D%/rankstack-tests
	@$(test_environment) $(srcdir)/%D%/run %D%/rankstack-tests

check-gpu: stage
	@$(srcdir)/%D%/device/check-gpu '$(stage)$(bindir)'

soak: stage
	@$(MAKE) -s %D%/rankstack-tests
	@$(test_environment) $(srcdir)/%D%/soak %D%/rankstack-tests

bench: stage
	@$(srcdir)/%D%/bench/run '$(stage)$(bindir)' '$(stage)$(libdir)'
	@$(srcdir)/%D%/bench/symbolize '$(stage)$(bindir)'
	@$(srcdir)/%D%/bench/job '$(stage)$(bindir)'
	@$(srcdir)/%D%/bench/hang '$(stage)$(bindir)'
	@$(srcdir)/%D%/bench/gpu '$(stage)$(bindir)'

clean-local:
	rm -rf '$(stage)'

.PHONY: stage check-gpu soak bench
CLEANFILES += %D%/shard-*.log
EXTRA_DIST += %D%/fuzz %D%/run %D%/soak %D%/bench %D%/programs %D%/device/check-gpu %D%/device/data %D%/view/data \
  %D%/support/compare_with_gdb.py %D%/support/gpu_dumps.py %D%/support/in-guest %D%/support/in-slurm %D%/support/make-guest %D%/support/two-hosts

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
