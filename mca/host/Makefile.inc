libreporter_a_SOURCES += \
  %D%/all_components.cc %D%/all_components.h \
  %D%/host.h \
  %D%/subject.h \
  %D%/symbolizer_options.h
