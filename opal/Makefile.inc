pkginclude_HEADERS += %D%/include/rankstack/stacktrace.h

# The page is compiled in, as a raw string.
BUILT_SOURCES = page.inc
page.inc: %D%/render/page.html
	$(AM_V_GEN){ printf 'R"page('; cat $(srcdir)/%D%/render/page.html; echo ')page"'; } >$@

dist_pkgdata_DATA = docs/view.schema.json

# The shared libraries are built as programs, without Libtool, which would link them to libstdc++ and cannot
# install to a path with a space.
agentexecdir = $(libdir)
agentexec_PROGRAMS = librankstack.so.0
librankstack_so_0_SOURCES =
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
rankstack_reporter_SOURCES =
rankstack_reporter_LDADD = $(own_libraries)
rankstack_reporter_DEPENDENCIES = $(own_archives)

bin_PROGRAMS = rankstack
rankstack_SOURCES =
rankstack_LDADD = $(own_libraries) $(RE2_LIBS)
rankstack_DEPENDENCIES = $(own_archives)

BUILT_SOURCES += libdir.inc
libdir.inc: Makefile
	$(AM_V_GEN)echo "\"$$(realpath -ms --relative-to='$(bindir)' '$(libdir)')\"" >$@

# Not in bindir, where it would shadow the system's own.
gstackexecdir = $(reporterexecdir)/bin
nodist_gstackexec_SCRIPTS = gstack
gstack: %D%/tools/gstack.in Makefile
	$(AM_V_GEN)sed "s|@bindir_from_here[@]|$$(realpath -ms --relative-to='$(gstackexecdir)' '$(bindir)')|" \
	  $(srcdir)/%D%/tools/gstack.in >$@

install-exec-hook:
	$(LN_S) -f librankstack.so.0 '$(DESTDIR)$(libdir)/librankstack.so'
	$(LN_S) -f ../librankstack.so.0 '$(DESTDIR)$(reporterexecdir)/librankstack.so.0'
	$(LN_S) -f mca_backtrace_rankstack.so '$(DESTDIR)$(pluginexecdir)/mca_hook_rankstack.so'

uninstall-local:
	rm -f '$(DESTDIR)$(libdir)/librankstack.so' '$(DESTDIR)$(reporterexecdir)/librankstack.so.0' \
	  '$(DESTDIR)$(pluginexecdir)/mca_hook_rankstack.so'

own_folders += '$(DESTDIR)$(gstackexecdir)' '$(DESTDIR)$(pluginexecdir)' '$(DESTDIR)$(pkgincludedir)'

CLEANFILES += gstack libdir.inc page.inc signal-safety.stamp
EXTRA_DIST += %D%/render/page.html %D%/tools/gstack.in \
  %D%/agent/exports.map %D%/ompi/exports.map \
  %D%/agent/check-signal-safety %D%/agent/signal-safe-symbols

include opal/agent/Makefile.inc
include opal/analysis/Makefile.inc
include opal/capture/Makefile.inc
include opal/cause/Makefile.inc
include opal/logs/Makefile.inc
include opal/node/Makefile.inc
include opal/pmpi/Makefile.inc
include opal/render/Makefile.inc
include opal/reporter/Makefile.inc
include opal/tools/Makefile.inc
