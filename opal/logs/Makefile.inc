libreporter_a_SOURCES += \
  %D%/annotator.cc %D%/annotator.h \
  %D%/binary_finder.cc %D%/binary_finder.h \
  %D%/evidence.cc %D%/evidence.h \
  %D%/filter.cc %D%/filter.h \
  %D%/formats.cc %D%/formats.h \
  %D%/frame_reader.cc %D%/frame_reader.h \
  %D%/hang_remarks.cc %D%/hang_remarks.h \
  %D%/load_bias.cc %D%/load_bias.h \
  %D%/log_frame.h \
  %D%/log_reader.cc %D%/log_reader.h \
  %D%/log_records.cc %D%/log_records.h \
  %D%/log_stack.cc %D%/log_stack.h \
  %D%/pattern.h \
  %D%/placement.cc %D%/placement.h \
  %D%/prefixes.cc %D%/prefixes.h \
  %D%/remarks.cc %D%/remarks.h \
  %D%/roles.cc %D%/roles.h \
  %D%/stack_order.cc %D%/stack_order.h \
  %D%/stretch.cc %D%/stretch.h \
  %D%/value_lines.cc %D%/value_lines.h
