#include "util/dwarf/line_program.h"

namespace rankstack::dwarf {

LineProgram::LineProgram(const ElfFile& file, uint64_t offset, std::string_view section_name) : file_(file) {
  ByteReader section(file.contents(section_name));
  section.take(offset);
  uint64_t length = section.fixed(4);
  const size_t offset_size = length == 0xffffffff ? 8 : 4;
  if (offset_size == 8) length = section.fixed(8);

  ByteReader unit(section.take(length));
  end_ = file.contents(section_name).size() - section.left();
  const uint64_t version = unit.fixed(2);
  if (version >= 5) unit.take(2);  // the sizes of an address and a segment selector
  ByteReader header(unit.take(unit.fixed(offset_size)));

  instruction_size_ = header.byte();
  header.take(version >= 4 ? 2 : 1);           // operations in an instruction; whether rows start as statements
  line_base_ = (header.byte() ^ 0x80) - 0x80;  // a signed byte
  line_range_ = header.byte();
  if (version < 2 || version > 5 || line_range_ == 0) throw std::runtime_error("its line table is not understood");
  operand_counts_ = header.take(header.byte() - uint64_t{1});

  if (version >= 5) {
    folders_ = read_entries(header, offset_size);
    files_ = read_entries(header, offset_size);
  } else {
    read_names_before_version_5(header);
  }
  code_ = unit.take(unit.left());
}

void LineProgram::read_names_before_version_5(ByteReader& header) {
  // Both lists count from 1.
  folders_.emplace_back();
  files_.emplace_back();
  for (auto name = header.string(); !name.empty(); name = header.string()) folders_.push_back({name});
  for (auto name = header.string(); !name.empty(); name = header.string()) {
    files_.push_back({name, header.uleb()});
    header.uleb();  // the time
    header.uleb();  // the size
  }
}

std::vector<LineProgram::Entry> LineProgram::read_entries(ByteReader& header, size_t offset_size) const {
  struct Column {
    uint64_t content;
    uint64_t form;
  };
  std::vector<Column> columns(header.byte());
  for (Column& column : columns) column = {header.uleb(), header.uleb()};
  const uint64_t count = header.uleb();
  if (count > header.left()) throw std::runtime_error("its line table is cut short");

  const Bytes line_strings = file_.contents(".debug_line_str");
  const Bytes strings = file_.contents(".debug_str");
  std::vector<Entry> entries(count);
  for (Entry& entry : entries) {
    for (const auto [content, form] : columns) {
      std::string_view text;
      uint64_t number = 0;
      switch (form) {
        case DW_FORM_string: text = header.string(); break;
        case DW_FORM_line_strp: text = string_at(line_strings, header.fixed(offset_size)); break;
        case DW_FORM_strp: text = string_at(strings, header.fixed(offset_size)); break;
        case DW_FORM_udata: number = header.uleb(); break;
        case DW_FORM_data1: number = header.fixed(1); break;
        case DW_FORM_data2: number = header.fixed(2); break;
        case DW_FORM_data4: number = header.fixed(4); break;
        case DW_FORM_data8: number = header.fixed(8); break;
        case DW_FORM_data16: header.take(16); break;
        case DW_FORM_block: header.take(header.uleb()); break;
        default: throw std::runtime_error("its line table is not understood");
      }
      if (content == DW_LNCT_path) entry.name = text;
      if (content == DW_LNCT_directory_index) entry.folder = number;
    }
  }
  return entries;
}

std::string LineProgram::file_name(uint64_t index) const {
  if (index >= files_.size()) return {};
  const auto [name, folder] = files_[index];
  // Folder 0 is that of the compilation.
  if (name.starts_with('/') || folder == 0 || folder >= folders_.size()) return std::string(name);
  return std::string(folders_[folder].name).append("/").append(name);
}

}  // namespace rankstack::dwarf
