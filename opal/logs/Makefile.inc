libreporter_a_SOURCES += \
  %D%/annotator.cc %D%/annotator.h \
  %D%/filter.cc %D%/filter.h \
  %D%/pattern.h \
  %D%/stretch.cc %D%/stretch.h \
  %D%/frames/formats.cc %D%/frames/formats.h \
  %D%/frames/frame_reader.cc %D%/frames/frame_reader.h \
  %D%/frames/log_frame.h \
  %D%/frames/prefixes.cc %D%/frames/prefixes.h \
  %D%/frames/stack_order.cc %D%/frames/stack_order.h \
  %D%/frames/value_lines.cc %D%/frames/value_lines.h \
  %D%/placement/binary_finder.cc %D%/placement/binary_finder.h \
  %D%/placement/evidence.cc %D%/placement/evidence.h \
  %D%/placement/load_bias.cc %D%/placement/load_bias.h \
  %D%/placement/placement.cc %D%/placement/placement.h \
  %D%/placement/roles.cc %D%/placement/roles.h \
  %D%/records/hang_remarks.cc %D%/records/hang_remarks.h \
  %D%/records/log_reader.cc %D%/records/log_reader.h \
  %D%/records/log_records.cc %D%/records/log_records.h \
  %D%/records/log_stack.cc %D%/records/log_stack.h \
  %D%/records/remarks.cc %D%/records/remarks.h \
  %D%/records/speaker.cc %D%/records/speaker.h
