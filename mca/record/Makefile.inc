libsafe_a_SOURCES += \
  %D%/event.h \
  %D%/fate.h \
  %D%/posting.h \
  %D%/signal.h

libreporter_a_SOURCES += \
  %D%/findings.h \
  %D%/json.cc %D%/json.h \
  %D%/json_members.h \
  %D%/module_kind.cc %D%/module_kind.h \
  %D%/mpi.h \
  %D%/mpi_json.cc %D%/mpi_json.h \
  %D%/privacy.h \
  %D%/read_json.cc %D%/read_json.h \
  %D%/record.h \
  %D%/values.h
