libsafe_a_SOURCES += \
  %D%/cpu.h %D%/cpu_aarch64.h %D%/cpu_x86_64.h \
  %D%/deadline.h \
  %D%/dumpable.h \
  %D%/dynamic_section.cc %D%/dynamic_section.h \
  %D%/function_ref.h \
  %D%/hash.h \
  %D%/helper_process.cc %D%/helper_process.h \
  %D%/io.cc %D%/io.h \
  %D%/loaded_image.cc %D%/loaded_image.h \
  %D%/mappings.cc %D%/mappings.h \
  %D%/no_libstdcxx.h \
  %D%/scoped_pages.h \
  %D%/signals.cc %D%/signals.h \
  %D%/strings.h \
  %D%/syscall.h \
  %D%/text.cc %D%/text.h
