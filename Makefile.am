# The code is built as three archives, by where it may run:
#   libsafe.a      in a signal handler: every folder named safe/
#   libbase.a      in a rank, outside a handler: it needs libc only
#   libreporter.a  in rankstack's own programs
# Each folder's Makefile.inc adds its files to them.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(srcdir) -I$(srcdir)/mca/include -I$(srcdir)/opal/include \
  $(LIBDW_CFLAGS) $(LIBDEFLATE_CFLAGS) $(LIBZSTD_CFLAGS) $(FMT_CFLAGS) $(JSON_CFLAGS) $(CLI11_CFLAGS) $(RE2_CFLAGS)
AM_CXXFLAGS = -pthread -Wall -Wextra -Wshadow -Wno-missing-field-initializers $(WERROR)

# What is loaded into a rank must not need libstdc++.
in_rank_cxxflags = $(AM_CXXFLAGS) -fPIC -fvisibility=hidden -fno-exceptions -fno-rtti -fno-threadsafe-statics \
  -fasynchronous-unwind-tables -include $(srcdir)/util/safe/no_libstdcxx.h
# Linked by the C compiler for the same reason. Symbols are bound at load, and not in a handler; the library is
# never unloaded, since its handlers stay installed.
in_rank_link = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ -shared -pthread -static-libgcc \
  -Wl,-z,defs,-z,now,-z,nodelete

ARFLAGS = cr
noinst_LIBRARIES = libsafe.a libbase.a libreporter.a
libsafe_a_SOURCES =
libsafe_a_CXXFLAGS = $(in_rank_cxxflags)
libbase_a_SOURCES =
libbase_a_CXXFLAGS = $(in_rank_cxxflags)
libreporter_a_SOURCES =

own_archives = libreporter.a libbase.a libsafe.a
own_libraries = $(own_archives) $(LIBDW_LIBS) $(LIBDEFLATE_LIBS) $(LIBZSTD_LIBS) $(FMT_LIBS) -liberty

EXTRA_DIST = CHANGELOG LICENSE README.md autogen.sh contrib debian docs
CLEANFILES =

# The manual is installed in the shape that its links expect.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)/docs'
	$(INSTALL_DATA) $(srcdir)/README.md $(srcdir)/CHANGELOG '$(DESTDIR)$(docdir)'
	$(INSTALL_DATA) $(srcdir)/docs/*.* '$(DESTDIR)$(docdir)/docs'

# Those of rankstack's own go once they are empty. Folders such as bin and share/man are everybody's, and stay.
own_folders = '$(DESTDIR)$(docdir)/docs'
uninstall-hook:
	rm -f '$(DESTDIR)$(docdir)/README.md' '$(DESTDIR)$(docdir)/CHANGELOG'
	for page in $(srcdir)/docs/*.*; do rm -f '$(DESTDIR)$(docdir)/docs/'"$${page##*/}"; done
	for folder in $(own_folders); do \
	  while case $${folder#'$(DESTDIR)$(prefix)'} in *rankstack* | */openmpi) rmdir "$$folder" 2>/dev/null ;; *) false ;; esac; do \
	    folder=$${folder%/*}; \
	  done; \
	done

include util/Makefile.inc
include mca/Makefile.inc
include opal/Makefile.inc
include contrib/packaging/Makefile.inc
include test/Makefile.inc
