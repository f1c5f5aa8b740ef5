test_rankstack_tests_SOURCES += \
  %D%/compilers.h \
  %D%/cuda.h \
  %D%/generated.h \
  %D%/hung_jobs.h \
  %D%/jobs.cc %D%/jobs.h \
  %D%/logs.h \
  %D%/open_counter.h \
  %D%/probes.h \
  %D%/processor.h \
  %D%/reports.cc %D%/reports.h \
  %D%/sandbox.cc %D%/sandbox.h \
  %D%/views.cc %D%/views.h
