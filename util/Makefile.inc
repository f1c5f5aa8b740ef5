libsafe_a_SOURCES += \
  %D%/safe/cpu.h %D%/safe/deadline.h %D%/safe/dumpable.h %D%/safe/dynamic_section.cc %D%/safe/dynamic_section.h \
  %D%/safe/function_ref.h %D%/safe/helper_process.cc %D%/safe/helper_process.h %D%/safe/io.cc %D%/safe/io.h \
  %D%/safe/loaded_image.cc %D%/safe/loaded_image.h %D%/safe/mappings.cc %D%/safe/mappings.h \
  %D%/safe/no_libstdcxx.h %D%/safe/scoped_pages.h %D%/safe/signals.cc %D%/safe/signals.h %D%/safe/strings.h \
  %D%/safe/syscall.h %D%/safe/text.cc %D%/safe/text.h

libbase_a_SOURCES += %D%/process/own_stack.cc %D%/process/own_stack.h

libreporter_a_SOURCES += \
  %D%/process/environment.cc %D%/process/environment.h \
  %D%/cuda/core_dump.cc %D%/cuda/core_dump.h %D%/cuda/cubin.cc %D%/cuda/cubin.h %D%/cuda/dump_file.cc \
  %D%/cuda/dump_file.h %D%/cuda/fault_text.cc %D%/cuda/fault_text.h %D%/cuda/line_rows.cc %D%/cuda/line_rows.h \
  %D%/dwarf/byte_reader.h %D%/dwarf/debug_files.cc %D%/dwarf/debug_files.h %D%/dwarf/debug_info.cc \
  %D%/dwarf/debug_info.h %D%/dwarf/demangle.cc %D%/dwarf/demangle.h %D%/dwarf/dwarf_frames.cc \
  %D%/dwarf/dwarf_frames.h %D%/dwarf/elf_file.cc %D%/dwarf/elf_file.h %D%/dwarf/entry_reader.cc \
  %D%/dwarf/entry_reader.h %D%/dwarf/expression.cc %D%/dwarf/expression.h %D%/dwarf/frame.h %D%/dwarf/index_cache.cc \
  %D%/dwarf/index_cache.h %D%/dwarf/index_file.cc %D%/dwarf/index_file.h %D%/dwarf/line_program.cc %D%/dwarf/line_program.h %D%/dwarf/line_table.cc \
  %D%/dwarf/line_table.h %D%/dwarf/names.cc %D%/dwarf/names.h %D%/dwarf/operand.cc %D%/dwarf/operand.h \
  %D%/dwarf/range_map.h %D%/dwarf/scopes.h %D%/dwarf/source_location.h %D%/dwarf/symbol_table.cc \
  %D%/dwarf/symbol_table.h %D%/dwarf/symbolizer.cc %D%/dwarf/symbolizer.h %D%/dwarf/unit.cc %D%/dwarf/unit.h \
  %D%/dwarf/unwind_table.cc %D%/dwarf/unwind_table.h %D%/process/address_space.cc %D%/process/address_space.h \
  %D%/process/byte_size.h %D%/process/cgroup.cc %D%/process/cgroup.h %D%/process/instruction.cc \
  %D%/process/instruction.h %D%/process/isolated.cc %D%/process/isolated.h %D%/process/module_file.cc \
  %D%/process/module_file.h %D%/process/number_ranges.cc %D%/process/number_ranges.h %D%/process/shared_library.h \
  %D%/process/parallel.h %D%/process/proc_files.cc %D%/process/proc_files.h \
  %D%/process/process_state.cc %D%/process/process_state.h %D%/process/unwind_tables.cc %D%/process/unwind_tables.h \
  %D%/values/call_sites.cc %D%/values/call_sites.h %D%/values/culprit.cc %D%/values/culprit.h %D%/values/definition.cc %D%/values/definition.h %D%/values/describe.cc \
  %D%/values/describe.h %D%/values/entries.cc %D%/values/entries.h %D%/values/frame.cc %D%/values/frame.h \
  %D%/values/frame_state.cc %D%/values/frame_state.h %D%/values/object.h %D%/values/origin.cc %D%/values/origin.h %D%/values/scalar_text.cc \
  %D%/values/scalar_text.h %D%/values/variable.h
