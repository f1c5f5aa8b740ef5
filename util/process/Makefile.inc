libbase_a_SOURCES += %D%/own_stack.cc %D%/own_stack.h

libreporter_a_SOURCES += \
  %D%/address_space.cc %D%/address_space.h \
  %D%/byte_size.h \
  %D%/cgroup.cc %D%/cgroup.h \
  %D%/decoder_aarch64.h %D%/decoder_x86_64.h \
  %D%/environment.cc %D%/environment.h \
  %D%/instruction.cc %D%/instruction.h \
  %D%/isolated.cc %D%/isolated.h \
  %D%/module_file.cc %D%/module_file.h \
  %D%/number_ranges.cc %D%/number_ranges.h \
  %D%/parallel.h \
  %D%/proc_files.cc %D%/proc_files.h \
  %D%/process_state.cc %D%/process_state.h \
  %D%/shared_library.h \
  %D%/unwind_tables.cc %D%/unwind_tables.h
