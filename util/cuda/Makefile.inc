libreporter_a_SOURCES += \
  %D%/core_dump.cc %D%/core_dump.h \
  %D%/cubin.cc %D%/cubin.h \
  %D%/dump_file.cc %D%/dump_file.h \
  %D%/fault_text.cc %D%/fault_text.h \
  %D%/line_rows.cc %D%/line_rows.h
