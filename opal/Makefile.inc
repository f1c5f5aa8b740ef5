pkginclude_HEADERS += %D%/include/rankstack/stacktrace.h

libsafe_a_SOURCES += \
  %D%/agent/safe/answers.cc %D%/agent/safe/answers.h %D%/agent/safe/arrival.cc %D%/agent/safe/arrival.h \
  %D%/agent/safe/ask_reporter.h %D%/agent/safe/config.h %D%/agent/safe/crash.cc %D%/agent/safe/crash.h \
  %D%/agent/safe/death.cc %D%/agent/safe/death.h %D%/agent/safe/departure.cc %D%/agent/safe/departure.h \
  %D%/agent/safe/dispositions.cc %D%/agent/safe/dispositions.h %D%/agent/safe/giving_way.h %D%/agent/safe/guard.cc \
  %D%/agent/safe/guard.h %D%/agent/safe/held_frames.cc %D%/agent/safe/held_frames.h %D%/agent/safe/libc.h \
  %D%/agent/safe/live_helper.h %D%/agent/safe/live_stack.cc %D%/agent/safe/live_stack.h %D%/agent/safe/membership.cc \
  %D%/agent/safe/membership.h %D%/agent/safe/own_report.cc %D%/agent/safe/own_report.h \
  %D%/agent/safe/private_signal.cc %D%/agent/safe/private_signal.h %D%/agent/safe/raw_frames.cc \
  %D%/agent/safe/raw_frames.h %D%/agent/safe/sampler.cc %D%/agent/safe/sampler.h %D%/agent/safe/stop_threads.cc \
  %D%/agent/safe/stop_threads.h %D%/agent/safe/termination.cc %D%/agent/safe/termination.h \
  %D%/agent/safe/throw_sites.h %D%/agent/safe/uncaught.cc %D%/agent/safe/uncaught.h %D%/node/safe/courier.cc \
  %D%/node/safe/courier.h %D%/node/safe/delivery.h %D%/node/safe/lineage.cc %D%/node/safe/lineage.h \
  %D%/node/safe/request.h %D%/node/safe/sample.cc %D%/node/safe/sample.h %D%/node/safe/socket.cc \
  %D%/node/safe/socket.h %D%/pmpi/safe/books.h %D%/pmpi/safe/functions.h %D%/pmpi/safe/glance.cc \
  %D%/pmpi/safe/glance.h %D%/pmpi/safe/handle_table.h %D%/render/safe/lines.cc %D%/render/safe/lines.h

libbase_a_SOURCES += \
  %D%/node/identity.cc %D%/node/identity.h

libreporter_a_SOURCES += \
  %D%/analysis/abort_kind.cc %D%/analysis/abort_kind.h %D%/analysis/call_path.cc %D%/analysis/call_path.h \
  %D%/analysis/call_rows.cc %D%/analysis/call_rows.h %D%/analysis/call_tree.cc %D%/analysis/call_tree.h \
  %D%/analysis/communicators.cc %D%/analysis/communicators.h %D%/analysis/failure_key.h %D%/analysis/findings.cc %D%/analysis/findings.h %D%/analysis/first_cause.cc \
  %D%/analysis/first_cause.h %D%/analysis/hang.cc %D%/analysis/hang.h %D%/analysis/hang_text.cc \
  %D%/analysis/hang_text.h %D%/analysis/job.cc %D%/analysis/job.h %D%/analysis/job_hang.cc %D%/analysis/job_hang.h \
  %D%/analysis/job_view.cc %D%/analysis/job_view.h %D%/analysis/matching.cc %D%/analysis/matching.h \
  %D%/analysis/module_kind.cc %D%/analysis/module_kind.h %D%/analysis/near_misses.cc %D%/analysis/near_misses.h \
  %D%/analysis/rank_ranges.h %D%/analysis/rank_table.h %D%/analysis/verdict_text.cc \
  %D%/analysis/verdict_text.h %D%/analysis/wait_graph.cc %D%/analysis/wait_graph.h %D%/analysis/waits.cc \
  %D%/analysis/waits.h %D%/capture/calls.cc %D%/capture/calls.h %D%/capture/frame_states.cc \
  %D%/capture/frame_states.h %D%/capture/inspection.cc %D%/capture/inspection.h %D%/capture/languages.cc \
  %D%/capture/languages.h %D%/capture/make_record.cc %D%/capture/make_record.h %D%/capture/outside.cc \
  %D%/capture/outside.h %D%/capture/probes.cc %D%/capture/probes.h %D%/capture/source_text.cc \
  %D%/capture/source_text.h %D%/capture/sources.cc %D%/capture/sources.h %D%/capture/stack_frames.cc %D%/capture/stack_frames.h %D%/capture/stacks.cc %D%/capture/stacks.h \
  %D%/capture/survivors.cc %D%/capture/survivors.h %D%/capture/target.cc %D%/capture/target.h %D%/cause/aborts.cc \
  %D%/cause/evidence.h %D%/cause/find_causes.cc %D%/cause/find_causes.h %D%/cause/instruction_faults.cc \
  %D%/cause/memory_faults.cc %D%/cause/stack_overflow.cc %D%/logs/annotator.cc %D%/logs/annotator.h \
  %D%/logs/binary_finder.cc %D%/logs/binary_finder.h %D%/logs/evidence.cc %D%/logs/evidence.h %D%/logs/filter.cc \
  %D%/logs/filter.h %D%/logs/formats.cc %D%/logs/formats.h %D%/logs/frame_reader.cc %D%/logs/frame_reader.h \
  %D%/logs/hang_remarks.cc %D%/logs/hang_remarks.h %D%/logs/load_bias.cc %D%/logs/load_bias.h %D%/logs/log_frame.h \
  %D%/logs/log_reader.cc %D%/logs/log_reader.h %D%/logs/log_records.cc %D%/logs/log_records.h %D%/logs/log_stack.cc \
  %D%/logs/log_stack.h %D%/logs/pattern.h %D%/logs/placement.cc %D%/logs/placement.h %D%/logs/prefixes.cc \
  %D%/logs/prefixes.h %D%/logs/remarks.cc %D%/logs/remarks.h %D%/logs/roles.cc %D%/logs/roles.h \
  %D%/logs/stack_order.cc %D%/logs/stack_order.h %D%/logs/stretch.cc %D%/logs/stretch.h %D%/logs/value_lines.cc \
  %D%/logs/value_lines.h %D%/node/baseline.cc %D%/node/baseline.h %D%/node/caller.h %D%/node/hang_meeting.cc %D%/node/hang_meeting.h %D%/node/intake.cc \
  %D%/node/intake.h %D%/node/live_jobs.cc %D%/node/live_jobs.h %D%/node/roster.cc %D%/node/roster.h \
  %D%/node/survey.cc %D%/node/survey.h %D%/node/vitals.cc %D%/node/vitals.h %D%/render/call_text.cc \
  %D%/render/call_text.h %D%/render/crash_text.cc %D%/render/crash_text.h %D%/render/failure_text.cc \
  %D%/render/failure_text.h %D%/render/finding_text.cc %D%/render/finding_text.h %D%/render/frame_text.cc %D%/render/frame_text.h %D%/render/gdb_text.cc \
  %D%/render/gdb_text.h %D%/render/node_text.cc %D%/render/node_text.h %D%/render/value_text.cc \
  %D%/render/value_text.h %D%/render/view_formats.h %D%/render/view_graphs.cc %D%/render/view_json.cc \
  %D%/render/view_text.cc

# The page is compiled in, as a raw string.
BUILT_SOURCES = page.inc
page.inc: %D%/render/page.html
	$(AM_V_GEN){ printf 'R"page('; cat $(srcdir)/%D%/render/page.html; echo ')page"'; } >$@

dist_pkgdata_DATA = docs/view.schema.json

# The shared libraries are built as programs, without Libtool, which would link them to libstdc++ and cannot
# install to a path with a space.
agentexecdir = $(libdir)
agentexec_PROGRAMS = librankstack.so.0
librankstack_so_0_SOURCES = \
  %D%/agent/abort_hooks.cc %D%/agent/abort_hooks.h %D%/agent/attendant.cc %D%/agent/attendant.h \
  %D%/agent/c_interface.cc %D%/agent/configure.cc %D%/agent/configure.h %D%/agent/interpose.cc %D%/agent/interpose.h \
  %D%/agent/mpi_life.cc %D%/agent/mpi_life.h %D%/agent/plugin_interface.cc %D%/agent/plugin_interface.h \
  %D%/agent/rebind.cc %D%/agent/rebind.h %D%/agent/start.cc %D%/agent/start.h %D%/agent/thread_stacks.cc \
  %D%/agent/thread_stacks.h %D%/agent/throw_hook.cc %D%/agent/throw_hook.h %D%/agent/watchdog.cc %D%/agent/watchdog.h \
  %D%/pmpi/accounts.cc %D%/pmpi/accounts.h %D%/pmpi/arguments.h %D%/pmpi/callers.cc %D%/pmpi/callers.h \
  %D%/pmpi/collectives.h %D%/pmpi/datatypes.cc %D%/pmpi/datatypes.h %D%/pmpi/export.h %D%/pmpi/library.cc \
  %D%/pmpi/library.h %D%/pmpi/lifecycle.cc %D%/pmpi/messages.cc %D%/pmpi/messages.h %D%/pmpi/quick_poll.h \
  %D%/pmpi/requests.cc %D%/pmpi/requests.h %D%/pmpi/scopes.cc %D%/pmpi/scopes.h %D%/pmpi/tracking.cc \
  %D%/pmpi/tracking.h %D%/pmpi/wrappers.cc
librankstack_so_0_CXXFLAGS = $(in_rank_cxxflags)
librankstack_so_0_LDADD = libbase.a libsafe.a
librankstack_so_0_LINK = $(in_rank_link) -Wl,-soname,$@,--version-script,$(srcdir)/%D%/agent/exports.map
EXTRA_librankstack_so_0_DEPENDENCIES = %D%/agent/exports.map signal-safety.stamp

signal-safety.stamp: libsafe.a %D%/agent/check-signal-safety %D%/agent/signal-safe-symbols
	$(AM_V_GEN)NM='$(NM)' $(srcdir)/%D%/agent/check-signal-safety libsafe.a && touch $@

pluginexecdir = $(libdir)/openmpi
pluginexec_PROGRAMS = mca_backtrace_rankstack.so
mca_backtrace_rankstack_so_SOURCES = %D%/ompi/abi.h %D%/ompi/plugin.cc
mca_backtrace_rankstack_so_CXXFLAGS = $(in_rank_cxxflags)
mca_backtrace_rankstack_so_LDADD = libsafe.a
mca_backtrace_rankstack_so_LINK = $(in_rank_link) -Wl,--version-script,$(srcdir)/%D%/ompi/exports.map

# Beside the agent, which finds it from its own path.
reporterexecdir = $(libdir)/rankstack
reporterexec_PROGRAMS = rankstack-reporter
rankstack_reporter_SOURCES = \
  %D%/reporter/deliver.cc %D%/reporter/deliver.h %D%/reporter/end_job.cc %D%/reporter/end_job.h \
  %D%/reporter/hang_watch.cc %D%/reporter/hang_watch.h %D%/reporter/keep.cc %D%/reporter/keep.h \
  %D%/reporter/main.cc %D%/reporter/roll_call.cc %D%/reporter/roll_call.h %D%/reporter/serve.cc \
  %D%/reporter/serve.h %D%/reporter/surroundings.cc %D%/reporter/surroundings.h
rankstack_reporter_LDADD = $(own_libraries)
rankstack_reporter_DEPENDENCIES = $(own_archives)

bin_PROGRAMS = rankstack
rankstack_SOURCES = \
  %D%/tools/answer_addresses.cc %D%/tools/answer_addresses.h %D%/tools/command.cc %D%/tools/command.h \
  %D%/tools/debuginfod.cc %D%/tools/debuginfod.h %D%/tools/enable.cc %D%/tools/gpu_dump_file.cc %D%/tools/gpu_dump_file.h %D%/tools/info.cc %D%/tools/log_setup.cc \
  %D%/tools/log_setup.h %D%/tools/main.cc %D%/tools/probe.cc %D%/tools/program_file.cc %D%/tools/program_file.h \
  %D%/tools/record_file.cc %D%/tools/record_file.h %D%/tools/report.cc %D%/tools/run.cc %D%/tools/show_view.cc \
  %D%/tools/show_view.h %D%/tools/snapshot.cc %D%/tools/streams.h %D%/tools/symbolize.cc
libdir_from_bindir = -DLIBDIR_FROM_BINDIR="\"$$(realpath -ms --relative-to='$(bindir)' '$(libdir)')\""
rankstack_CPPFLAGS = $(AM_CPPFLAGS) $(libdir_from_bindir)
rankstack_LDADD = $(own_libraries) $(RE2_LIBS)
rankstack_DEPENDENCIES = $(own_archives)

# Not in bindir, where it would shadow the system's own.
gstackexecdir = $(reporterexecdir)/bin
nodist_gstackexec_SCRIPTS = gstack
gstack: %D%/tools/gstack.in Makefile
	$(AM_V_GEN)sed "s|@bindir_from_here[@]|$$(realpath -ms --relative-to='$(gstackexecdir)' '$(bindir)')|" \
	  $(srcdir)/%D%/tools/gstack.in >$@

pkgconfigdir = $(libdir)/pkgconfig
nodist_pkgconfig_DATA = rankstack.pc
rankstack.pc: %D%/rankstack.pc.in Makefile
	$(AM_V_GEN)sed -e 's|@version[@]|$(VERSION)|' \
	  -e "s|@includedir_from_libdir[@]|$$(realpath -ms --relative-to='$(libdir)' '$(includedir)')|" \
	  $(srcdir)/%D%/rankstack.pc.in >$@

install-exec-hook:
	$(LN_S) -f librankstack.so.0 '$(DESTDIR)$(libdir)/librankstack.so'
	$(LN_S) -f ../librankstack.so.0 '$(DESTDIR)$(reporterexecdir)/librankstack.so.0'
	$(LN_S) -f mca_backtrace_rankstack.so '$(DESTDIR)$(pluginexecdir)/mca_hook_rankstack.so'

uninstall-hook:
	rm -f '$(DESTDIR)$(libdir)/librankstack.so' '$(DESTDIR)$(reporterexecdir)/librankstack.so.0' \
	  '$(DESTDIR)$(pluginexecdir)/mca_hook_rankstack.so'
	-rmdir '$(DESTDIR)$(reporterexecdir)/bin' '$(DESTDIR)$(pkgdatadir)' '$(DESTDIR)$(reporterexecdir)' '$(DESTDIR)$(pkgincludedir)'

CLEANFILES += gstack page.inc rankstack.pc signal-safety.stamp
EXTRA_DIST += %D%/rankstack.pc.in %D%/render/page.html %D%/tools/gstack.in \
  %D%/agent/exports.map %D%/ompi/exports.map \
  %D%/agent/check-signal-safety %D%/agent/signal-safe-symbols
