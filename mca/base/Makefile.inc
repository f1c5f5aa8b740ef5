libbase_a_SOURCES += \
  %D%/complain.h \
  %D%/declarations.h \
  %D%/loader.cc %D%/loader.h \
  %D%/parameter_file.cc %D%/parameter_file.h \
  %D%/parameters.cc %D%/parameters.h \
  %D%/registry.cc %D%/registry.h \
  %D%/selection.cc %D%/selection.h \
  %D%/settings.cc %D%/settings.h \
  %D%/signal_list.cc %D%/signal_list.h \
  %D%/sources.cc %D%/sources.h
