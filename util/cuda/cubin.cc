#include "util/cuda/cubin.h"

#include <algorithm>
#include <memory>

#include "util/cuda/dump_file.h"
#include "util/dwarf/demangle.h"
#include "util/dwarf/unit.h"
#include "util/safe/strings.h"

namespace rankstack::cuda {
namespace {

// In a dump it is not aligned.
dwarf::ElfFile open_copy(Bytes image) {
  safe::ScopedPages copy(image.size());
  if (copy) std::ranges::copy(image, copy.bytes().begin());
  auto file = copy ? dwarf::ElfFile::from_memory(std::move(copy), image.size()) : std::nullopt;
  if (!file) throw std::runtime_error("the code in it is damaged");
  return std::move(*file);
}

struct Holder {
  std::string name;
  uint64_t start = 0;
};

// The smallest function that holds the address: a kernel's symbol covers its private copies of others, $KERNEL$NAME.
Holder find_holder(const dwarf::ElfFile& file, uint64_t address, bool wants_kernel) {
  constexpr uint8_t is_entry_point = 0x10;
  std::optional<Elf64_Sym> best;
  for (dwarf::ByteReader table(file.contents(".symtab")); table.left() >= sizeof(Elf64_Sym);) {
    const auto symbol = Row{table.take(sizeof(Elf64_Sym))}.as<Elf64_Sym>();
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || address - symbol.st_value >= symbol.st_size) continue;
    if ((!wants_kernel || (symbol.st_other & is_entry_point) != 0) && (!best || symbol.st_size < best->st_size))
      best = symbol;
  }
  if (!best) return {};
  const std::string_view name = dwarf::string_at(file.contents(".strtab"), best->st_name);
  return {dwarf::demangle(safe::skip(name, name.rfind('$') + 1)), best->st_value};
}

// For each line of the text, counted from 1, how many runs of blank lines lie before it.
std::vector<uint32_t> number_stretches(Bytes ptx) {
  std::vector<uint32_t> stretches{0};
  bool was_blank = false;
  for (std::string_view rest(reinterpret_cast<const char*>(ptx.data()), ptx.size()); !rest.empty();) {
    const bool is_blank = safe::take_field(rest, {"\0", 1}).empty();
    stretches.push_back(stretches.back() + (is_blank && !was_blank ? 1 : 0));
    was_blank = is_blank;
  }
  return stretches;
}

}  // namespace

Cubin::Cubin(Bytes image) : file_(open_copy(image)), lines_(file_, ".debug_line") {}

// Where one line was inlined at several calls and their instructions are interleaved, ptxas writes no row for the way
// back from one to another. So only a row's first instruction is certain. Any other is of the same call as the certain
// one that is nearest to it in the PTX, where a blank line stands for each change of place.
const LineRow& Cubin::choose_call(const Sequence& sequence, uint64_t address) const {
  const LineRow& covering = sequence.at(address);
  std::vector<const LineRow*> candidates;
  for (const LineRow& row : sequence.rows) {
    if (row.file == covering.file && row.line == covering.line && &sequence.at(row.address) == &row)
      candidates.push_back(&row);
  }
  if (std::ranges::all_of(candidates, [&](const LineRow* row) { return row->caller == covering.caller; }))
    return covering;

  if (!ptx_lines_) ptx_lines_.emplace(file_, ".nv_debug_line_sass");
  const Sequence* ptx = ptx_lines_->find(address);
  if (ptx == nullptr) return covering;
  const std::string name = ptx->program->file_name(ptx->at(address).file);
  const std::vector<uint32_t> stretch_of = number_stretches(file_.contents(name.empty() ? ".nv_debug_ptx_txt" : name));
  const auto stretch_at = [&](uint64_t place) -> int64_t {
    const uint32_t line = ptx_lines_->find(place) == ptx ? ptx->at(place).line : 0;
    return line < stretch_of.size() ? stretch_of[line] : 0;
  };
  return *std::ranges::min(candidates, {}, [&](const LineRow* row) {
    return std::pair(std::abs(stretch_at(row->address) - stretch_at(address)), row != &covering);
  });
}

std::vector<dwarf::SourceFrame> Cubin::frames_from_lines(uint64_t address) const {
  const Sequence* sequence = lines_.find(address);
  std::vector<dwarf::SourceFrame> frames;
  const LineRow* row = sequence != nullptr ? &choose_call(*sequence, address) : nullptr;
  while (row != nullptr && frames.size() < dwarf::deepest_nesting) {
    const std::string_view name = row->caller != 0 ? dwarf::string_at(file_.contents(".debug_str"), row->function) : "";
    frames.push_back(
        {.function = dwarf::demangle(name), .file = sequence->program->file_name(row->file), .line = row->line});
    row = row->caller != 0 ? &sequence->rows[row->caller - 1] : nullptr;
  }
  return frames;
}

std::vector<dwarf::SourceFrame> Cubin::frames_from_entries(uint64_t address) const {
  const std::unique_ptr<Dwarf, decltype(&dwarf_end)> debug(dwarf_begin_elf(file_.elf(), DWARF_C_READ, nullptr),
                                                           dwarf_end);
  dwarf::FunctionNames names;
  Dwarf_Die root;
  // Its units have no ranges of their own.
  for (Dwarf_CU* next = nullptr; dwarf_get_units(debug.get(), next, &next, nullptr, nullptr, &root, nullptr) == 0;) {
    if (root.addr == nullptr || dwarf_hasattr(&root, DW_AT_stmt_list) == 0) continue;
    dwarf::Unit unit(root, file_, names);
    const dwarf::Frame innermost = unit.frame_at(address);
    if (innermost.caller == nullptr) continue;
    std::vector<dwarf::SourceFrame> frames;
    for (const dwarf::Frame* frame = &innermost; frame != nullptr; frame = frame->caller) {
      dwarf::SourceFrame& added = frames.emplace_back(dwarf::SourceFrame{.line = frame->line});
      if (frame->file != nullptr) added.file = frame->file->name;
      if (const dwarf::Function* function = frame->function) {
        added.function = dwarf::demangle(function->linkage_name.empty() ? function->name : function->linkage_name);
      }
    }
    return frames;
  }
  return {};
}

dwarf::SourceLocation Cubin::locate(uint64_t address) const {
  std::vector<dwarf::SourceFrame> frames = frames_from_lines(address);
  if (frames.size() == 1 && file_.section(".debug_info") != nullptr) {
    if (auto inlined = frames_from_entries(address); !inlined.empty()) frames = std::move(inlined);
  }
  if (frames.empty()) frames.emplace_back();
  const Holder holder = find_holder(file_, address, false);
  frames.back().function = holder.name;
  return {holder.name, holder.start, std::move(frames)};
}

std::string Cubin::kernel_at(uint64_t address) const { return find_holder(file_, address, true).name; }

}  // namespace rankstack::cuda
