#include "util/dwarf/line_table.h"

#include <dwarf.h>

#include <algorithm>

namespace rankstack::dwarf {
namespace {

// Keeps the rows of a line program that give an answer: of several at one address the last, and none of discarded code.
class RowKeeper {
 public:
  RowKeeper(const ElfFile& file, std::vector<LineRow>& rows, RangeMap<LineTable::Sequence>& sequences)
      : file_(file), rows_(rows), sequences_(sequences) {}

  LineRow row = first_row;

  void add_row() {
    if (rows_.size() > start_ && rows_.back().address >= row.address) {
      if (rows_.back().address == row.address) rows_.back() = row;
    } else {
      rows_.push_back(row);
    }
  }

  void end_sequence() {
    if (rows_.size() > start_ && file_.is_code(rows_[start_].address)) {
      sequences_.add(rows_[start_].address, row.address, {start_, rows_.size()});
      start_ = rows_.size();
    }
    rows_.resize(start_);
    row = first_row;
  }

 private:
  static constexpr LineRow first_row{0, 1, 1, 0};

  const ElfFile& file_;
  std::vector<LineRow>& rows_;
  RangeMap<LineTable::Sequence>& sequences_;
  size_t start_ = 0;
};

void run_extended_opcode(ByteReader operation, RowKeeper& rows) {
  const uint8_t opcode = operation.byte();
  if (opcode == DW_LNE_end_sequence) rows.end_sequence();
  if (opcode == DW_LNE_set_address) rows.row.address = operation.fixed(operation.left());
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
  run_program(unit);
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

void LineTable::run_program(ByteReader program) {
  RowKeeper rows(file_, rows_, sequences_);
  const size_t first_special = operand_counts_.size() + 1;
  const auto advance = [&](uint64_t instructions) { rows.row.address += instructions * instruction_size_; };

  while (!program.at_end()) {
    const uint8_t opcode = program.byte();
    if (opcode >= first_special) {
      advance((opcode - first_special) / line_range_);
      rows.row.line += line_base_ + (opcode - first_special) % line_range_;
      rows.add_row();
      continue;
    }
    switch (opcode) {
      case 0: run_extended_opcode(ByteReader(program.take(program.uleb())), rows); break;
      case DW_LNS_copy: rows.add_row(); break;
      case DW_LNS_advance_pc: advance(program.uleb()); break;
      case DW_LNS_const_add_pc: advance((255 - first_special) / line_range_); break;
      case DW_LNS_fixed_advance_pc: rows.row.address += program.fixed(2); break;
      case DW_LNS_advance_line: rows.row.line += static_cast<uint32_t>(program.sleb()); break;
      case DW_LNS_set_file: rows.row.file = static_cast<uint32_t>(program.uleb()); break;
      case DW_LNS_set_column: rows.row.column = static_cast<uint32_t>(program.uleb()); break;
      default:
        for (auto operands = static_cast<int>(operand_counts_[opcode - 1]); operands > 0; --operands) program.uleb();
    }
  }
  sequences_.finish([](const Sequence& left, const Sequence& right) { return left.first < right.first; });
}

const LineRow* LineTable::find(uint64_t address) const {
  const auto* sequence = sequences_.find(address);
  if (sequence == nullptr) return nullptr;
  const LineRow* rows = rows_.data();
  return std::ranges::upper_bound(rows + sequence->value.first, rows + sequence->value.end, address, {},
                                  &LineRow::address) -
         1;
}

uint64_t LineTable::end_of(const LineRow& row) const {
  const auto* sequence = sequences_.find(row.address);
  if (sequence == nullptr) return row.address;
  return &row + 1 < rows_.data() + sequence->value.end ? (&row)[1].address : sequence->end;
}

void LineTable::add_boundaries(std::vector<uint64_t>& boundaries) const {
  for (const LineRow& row : rows_) boundaries.push_back(row.address);
  for (const auto& sequence : sequences_.ranges()) boundaries.push_back(sequence.end);
}

std::string LineTable::file_name(uint64_t index) const {
  if (index >= files_.size()) return {};
  const auto [name, folder] = files_[index];
  // Folder 0 is that of the compilation.
  if (name.starts_with('/') || folder == 0 || folder >= folders_.size()) return std::string(name);
  return std::string(folders_[folder].name).append("/").append(name);
}

}  // namespace rankstack::dwarf
