# The tests run against an installed copy, which `make check` puts in test/stage.
if HAVE_GTEST
check_PROGRAMS = %D%/rankstack-tests
endif
test_rankstack_tests_SOURCES = \
  %D%/crash/c_interface_test.cc %D%/crash/death_test.cc %D%/crash/debug_info_test.cc %D%/crash/degrade_test.cc \
  %D%/crash/fault_matrix_test.cc %D%/crash/neighbours_test.cc %D%/crash/sink_test.cc %D%/hang/patterns_test.cc \
  %D%/hang/property_test.cc %D%/hang/records_test.cc %D%/hang/simulation.cc %D%/hang/simulation.h \
  %D%/hang/tracking_test.cc %D%/hang/watchdog_test.cc %D%/job/cluster_test.cc %D%/job/command_test.cc \
  %D%/job/endings_test.cc %D%/job/many_ranks_test.cc %D%/job/one_rank_test.cc %D%/job/parameters_test.cc \
  %D%/job/snapshot_test.cc %D%/logs/addresses_test.cc %D%/logs/finding_test.cc %D%/logs/formats_test.cc \
  %D%/logs/named_formats_test.cc %D%/logs/real_logs_test.cc %D%/support/generated.h %D%/support/hung_jobs.h \
  %D%/support/jobs.cc %D%/support/jobs.h %D%/support/logs.h %D%/support/open_counter.h %D%/support/reports.cc \
  %D%/support/reports.h %D%/support/sandbox.cc %D%/support/sandbox.h %D%/support/views.cc %D%/support/views.h \
  %D%/unit/parameters_test.cc %D%/unit/stack_trace_test.cc %D%/unit/system_test.cc %D%/view/formats_test.cc \
  %D%/view/inputs_test.cc %D%/view/verdict_test.cc %D%/crash/causes_test.cc %D%/crash/languages_test.cc \
  %D%/crash/values_test.cc %D%/support/compilers.h %D%/unit/instruction_test.cc %D%/device/hwloc_test.cc \
  %D%/device/real_verbs_test.cc %D%/device/verbs_test.cc %D%/support/probes.h %D%/device/cuda_test.cc \
  %D%/device/gpu_dump_test.cc %D%/support/cuda.h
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
