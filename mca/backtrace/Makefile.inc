libsafe_a_SOURCES += \
  %D%/backtrace.h \
  %D%/safe/stack_trace.cc %D%/safe/stack_trace.h

libreporter_a_SOURCES += %D%/return_address.h
