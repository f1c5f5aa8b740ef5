rankstack_reporter_SOURCES += \
  %D%/deliver.cc %D%/deliver.h \
  %D%/end_job.cc %D%/end_job.h \
  %D%/hang_watch.cc %D%/hang_watch.h \
  %D%/keep.cc %D%/keep.h \
  %D%/main.cc \
  %D%/roll_call.cc %D%/roll_call.h \
  %D%/serve.cc %D%/serve.h \
  %D%/surroundings.cc %D%/surroundings.h
