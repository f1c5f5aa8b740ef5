#include "util/dwarf/line_table.h"

#include <dwarf.h>

#include <algorithm>

namespace rankstack::dwarf {
namespace {

// Follows the rows of a line program, and gives each wanted address the last row at or before it.
class RowMatcher {
 public:
  RowMatcher(const ElfFile& file, std::span<const uint64_t> addresses)
      : file_(file), addresses_(addresses), positions_(addresses.size()) {}

  uint64_t address = 0;
  LinePosition position{1, 1, 0};

  void add_row() {
    if (starts_sequence_) {
      starts_sequence_ = false;
      const bool is_discarded = address == 0 || !file_.is_code(address);
      next_ = is_discarded ? addresses_.size() : std::ranges::lower_bound(addresses_, address) - addresses_.begin();
    }
    for (; next_ < addresses_.size() && addresses_[next_] < address; ++next_) positions_[next_] = previous_;
    previous_ = position;
  }

  void end_sequence() {
    add_row();
    starts_sequence_ = true;
    address = 0;
    position = {1, 1, 0};
  }

  std::vector<LinePosition> take_positions() { return std::move(positions_); }

 private:
  const ElfFile& file_;
  std::span<const uint64_t> addresses_;
  std::vector<LinePosition> positions_;
  LinePosition previous_;
  size_t next_ = 0;
  bool starts_sequence_ = true;
};

void run_extended_opcode(ByteReader operation, RowMatcher& rows) {
  const uint8_t opcode = operation.byte();
  if (opcode == DW_LNE_end_sequence) rows.end_sequence();
  if (opcode == DW_LNE_set_address) rows.address = operation.fixed(operation.left());
}

}  // namespace

LineTable::LineTable(const ElfFile& file, uint64_t offset) : file_(file) {
  ByteReader section(file.contents(".debug_line"));
  section.take(offset);
  uint64_t length = section.fixed(4);
  const size_t offset_size = length == 0xffffffff ? 8 : 4;
  if (offset_size == 8) length = section.fixed(8);

  ByteReader unit(section.take(length));
  const uint64_t version = unit.fixed(2);
  if (version >= 5) unit.take(2);  // the sizes of an address and a segment selector
  ByteReader header(unit.take(unit.fixed(offset_size)));
  program_ = unit.take(unit.left());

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
}

void LineTable::read_names_before_version_5(ByteReader& header) {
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

std::vector<LineTable::Entry> LineTable::read_entries(ByteReader& header, size_t offset_size) const {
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

std::vector<LinePosition> LineTable::find(std::span<const uint64_t> addresses) const {
  RowMatcher rows(file_, addresses);
  const size_t first_special = operand_counts_.size() + 1;
  const auto advance = [&](uint64_t instructions) { rows.address += instructions * instruction_size_; };

  for (ByteReader program(program_); !program.at_end();) {
    const uint8_t opcode = program.byte();
    if (opcode >= first_special) {
      advance((opcode - first_special) / line_range_);
      rows.position.line += line_base_ + (opcode - first_special) % line_range_;
      rows.add_row();
      continue;
    }
    switch (opcode) {
      case 0: run_extended_opcode(ByteReader(program.take(program.uleb())), rows); break;
      case DW_LNS_copy: rows.add_row(); break;
      case DW_LNS_advance_pc: advance(program.uleb()); break;
      case DW_LNS_const_add_pc: advance((255 - first_special) / line_range_); break;
      case DW_LNS_fixed_advance_pc: rows.address += program.fixed(2); break;
      case DW_LNS_advance_line: rows.position.line += static_cast<uint32_t>(program.sleb()); break;
      case DW_LNS_set_file: rows.position.file = program.uleb(); break;
      case DW_LNS_set_column: rows.position.column = static_cast<uint32_t>(program.uleb()); break;
      default:
        for (auto operands = static_cast<int>(operand_counts_[opcode - 1]); operands > 0; --operands) program.uleb();
    }
  }
  return rows.take_positions();
}

std::string LineTable::file_name(uint64_t index) const {
  if (index >= files_.size()) return {};
  const auto [name, folder] = files_[index];
  // Folder 0 is that of the compilation.
  if (name.starts_with('/') || folder == 0 || folder >= folders_.size()) return std::string(name);
  return std::string(folders_[folder].name).append("/").append(name);
}

}  // namespace rankstack::dwarf
