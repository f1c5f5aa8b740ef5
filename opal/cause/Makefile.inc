libreporter_a_SOURCES += \
  %D%/aborts.cc \
  %D%/evidence.h \
  %D%/find_causes.cc %D%/find_causes.h \
  %D%/instruction_faults.cc \
  %D%/memory_faults.cc \
  %D%/stack_overflow.cc
