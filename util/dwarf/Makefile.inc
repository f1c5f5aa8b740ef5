libreporter_a_SOURCES += \
  %D%/byte_reader.h \
  %D%/debug_files.cc %D%/debug_files.h \
  %D%/debug_info.cc %D%/debug_info.h \
  %D%/demangle.cc %D%/demangle.h \
  %D%/dwarf_frames.cc %D%/dwarf_frames.h \
  %D%/elf_file.cc %D%/elf_file.h \
  %D%/entry_reader.cc %D%/entry_reader.h \
  %D%/expression.cc %D%/expression.h \
  %D%/frame.h \
  %D%/index_cache.cc %D%/index_cache.h \
  %D%/index_file.cc %D%/index_file.h \
  %D%/line_program.cc %D%/line_program.h \
  %D%/line_table.cc %D%/line_table.h \
  %D%/names.cc %D%/names.h \
  %D%/operand.cc %D%/operand.h \
  %D%/range_map.h \
  %D%/scopes.h \
  %D%/source_location.h \
  %D%/symbol_table.cc %D%/symbol_table.h \
  %D%/symbolizer.cc %D%/symbolizer.h \
  %D%/unit.cc %D%/unit.h \
  %D%/unwind_table.cc %D%/unwind_table.h
