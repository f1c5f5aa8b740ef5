libbase_a_SOURCES += %D%/manifest.h
if BUILD_backtrace_libunwind
libbase_a_SOURCES += %D%/load.cc
libsafe_a_SOURCES += %D%/safe/unwind.cc %D%/safe/unwind.h
endif
