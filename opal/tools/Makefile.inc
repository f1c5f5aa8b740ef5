rankstack_SOURCES += \
  %D%/answer_addresses.cc %D%/answer_addresses.h \
  %D%/command.cc %D%/command.h \
  %D%/debuginfod.cc %D%/debuginfod.h \
  %D%/enable.cc \
  %D%/gpu_dump_file.cc %D%/gpu_dump_file.h \
  %D%/info.cc \
  %D%/log_setup.cc %D%/log_setup.h \
  %D%/main.cc \
  %D%/probe.cc \
  %D%/program_file.cc %D%/program_file.h \
  %D%/progress.cc %D%/progress.h \
  %D%/record_file.cc %D%/record_file.h \
  %D%/report.cc \
  %D%/run.cc \
  %D%/show_view.cc %D%/show_view.h \
  %D%/snapshot.cc \
  %D%/streams.cc %D%/streams.h \
  %D%/suggestion.cc %D%/suggestion.h \
  %D%/symbolize.cc
