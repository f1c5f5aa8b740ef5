libsafe_a_SOURCES += %D%/safe/lines.cc %D%/safe/lines.h

libreporter_a_SOURCES += \
  %D%/call_text.cc %D%/call_text.h \
  %D%/crash_text.cc %D%/crash_text.h \
  %D%/failure_text.cc %D%/failure_text.h \
  %D%/finding_text.cc %D%/finding_text.h \
  %D%/frame_text.cc %D%/frame_text.h \
  %D%/gdb_text.cc %D%/gdb_text.h \
  %D%/node_text.cc %D%/node_text.h \
  %D%/value_text.cc %D%/value_text.h \
  %D%/view_formats.h \
  %D%/view_graphs.cc \
  %D%/view_json.cc \
  %D%/view_text.cc
