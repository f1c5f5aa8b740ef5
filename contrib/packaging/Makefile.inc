# What other tools know an installed rankstack by. Each finds the rest from its own place, so the prefix can be moved.
pkgconfigdir = $(libdir)/pkgconfig
nodist_pkgconfig_DATA = rankstack.pc
cmakedir = $(libdir)/cmake/rankstack
nodist_cmake_DATA = rankstack-config.cmake rankstack-config-version.cmake
moduledir = $(pkgdatadir)/modulefiles/rankstack
nodist_module_DATA = $(VERSION)
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = %D%/completions/rankstack

fill_in = between() { realpath -ms --relative-to="$$1" "$$2"; }; sed -e 's|@version[@]|$(VERSION)|' \
  -e 's|@prefix[@]|$(prefix)|' \
  -e "s|@includedir_from_libdir[@]|$$(between '$(libdir)' '$(includedir)')|" \
  -e "s|@prefix_from_moduledir[@]|$$(between '$(moduledir)' '$(prefix)')|" \
  -e "s|@bindir_from_prefix[@]|$$(between '$(prefix)' '$(bindir)')|" \
  -e "s|@libdir_from_prefix[@]|$$(between '$(prefix)' '$(libdir)')|" \
  -e "s|@mandir_from_prefix[@]|$$(between '$(prefix)' '$(mandir)')|"
templates = %D%/modulefile.in %D%/rankstack-config-version.cmake.in %D%/rankstack-config.cmake.in %D%/rankstack.pc.in

$(nodist_pkgconfig_DATA) $(nodist_cmake_DATA): $(templates) Makefile
	$(AM_V_GEN)$(fill_in) $(srcdir)/%D%/$@.in >$@
$(nodist_module_DATA): $(templates) Makefile
	$(AM_V_GEN)$(fill_in) $(srcdir)/%D%/modulefile.in >$@

dist_man_MANS = %D%/rankstack.3
# These are made by running the command, which a cross build cannot.
command_pages = rankstack.1 rankstack-run.1 rankstack-report.1 rankstack-snapshot.1 rankstack-gstack.1 \
  rankstack-symbolize.1 rankstack-probe.1 rankstack-info.1 rankstack-enable.1 rankstack-disable.1 rankstack.5
if CAN_RUN_PROGRAMS
nodist_man_MANS = $(command_pages)
endif
$(command_pages): rankstack$(EXEEXT) %D%/man-page %D%/man-sections
	$(AM_V_GEN)$(srcdir)/%D%/man-page ./rankstack $@ '$(docdir)' >$@.part && mv $@.part $@

CLEANFILES += $(nodist_pkgconfig_DATA) $(nodist_cmake_DATA) $(nodist_module_DATA) $(command_pages)
own_folders += '$(DESTDIR)$(cmakedir)' '$(DESTDIR)$(moduledir)'
