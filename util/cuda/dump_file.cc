#include "util/cuda/dump_file.h"

#include <algorithm>
#include <stdexcept>

namespace rankstack::cuda {
namespace {

Bytes slice(Bytes bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw std::runtime_error("it is cut short");
  return bytes.subspan(offset, size);
}

class SectionHeaders {
 public:
  explicit SectionHeaders(Bytes file) : file_(file), header_(Row{slice(file, 0, sizeof(Elf64_Ehdr))}.as<Elf64_Ehdr>()) {
    // The driver writes the headers last.
    if (header_.e_shoff == 0) throw std::runtime_error("it is cut short");
    if (header_.e_shentsize != sizeof(Elf64_Shdr)) throw std::runtime_error("its header is damaged");
    count_ = header_.e_shnum != 0 ? header_.e_shnum : at(0).sh_size;
    if (count_ > file.size() / sizeof(Elf64_Shdr)) throw std::runtime_error("it is cut short");
  }

  uint64_t count() const { return count_; }
  Elf64_Shdr at(uint64_t index) const {
    return Row{slice(slice(file_, header_.e_shoff, (index + 1) * sizeof(Elf64_Shdr)), index * sizeof(Elf64_Shdr),
                     sizeof(Elf64_Shdr))}
        .as<Elf64_Shdr>();
  }
  Bytes contents(const Elf64_Shdr& section) const { return slice(file_, section.sh_offset, section.sh_size); }
  Bytes names() const { return contents(at(header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : at(0).sh_link)); }

 private:
  Bytes file_;
  Elf64_Ehdr header_;
  uint64_t count_ = 0;
};

uint32_t type_of(Part part) { return SHT_LOUSER + static_cast<uint32_t>(part); }

}  // namespace

bool starts_like_dump(std::string_view start) {
  const auto header = Row{std::as_bytes(std::span(start))}.as<Elf64_Ehdr>();
  return start.starts_with(ELFMAG) && header.e_type == ET_CORE && header.e_machine == EM_CUDA;
}

DumpFile::DumpFile(Bytes bytes) {
  const SectionHeaders headers(bytes);
  const Bytes names = headers.names();
  uint64_t total = 0;
  for (uint32_t index = 1; index < headers.count(); ++index) {
    const Elf64_Shdr section = headers.at(index);
    if (section.sh_type == SHT_NOBITS) continue;
    const Bytes contents = headers.contents(section);
    if (section.sh_type == SHT_STRTAB && dwarf::string_at(names, section.sh_name) == ".strtab") strings_ = contents;
    if (section.sh_type < type_of(Part::relocated_image) || section.sh_type > type_of(Part::modules)) continue;
    entries_.push_back({{section.sh_type, section.sh_link, section.sh_info}, index, section.sh_entsize, contents});
    total += contents.size();
    if (total > bytes.size()) throw std::runtime_error("its tables overlap");
    // Nobody would find such a table, and with it perhaps the fault.
    const Elf64_Shdr owner = section.sh_link < headers.count() ? headers.at(section.sh_link) : Elf64_Shdr();
    const bool has_owner = owner.sh_entsize != 0 && section.sh_info < owner.sh_size / owner.sh_entsize;
    if (!has_owner && section.sh_type != type_of(Part::devices))
      throw std::runtime_error("a table in it belongs to nothing");
  }
  std::ranges::sort(entries_, {}, &Entry::key);
}

const DumpFile::Entry* DumpFile::find(Part part, const Row& owner) const {
  const auto found =
      std::ranges::equal_range(entries_, std::tuple(type_of(part), owner.table, owner.index), {}, &Entry::key);
  return found.empty() ? nullptr : &found.front();
}

Bytes DumpFile::contents(Part part, const Row& owner) const {
  const Entry* entry = find(part, owner);
  return entry != nullptr ? entry->contents : Bytes();
}

std::vector<Row> DumpFile::rows(Part part, const Row& owner, size_t least_size) const {
  const Entry* entry = find(part, owner);
  if (entry == nullptr || entry->contents.empty()) return {};
  if (entry->row_size < least_size || entry->contents.size() % entry->row_size != 0) {
    throw std::runtime_error("a table in it is damaged");
  }
  std::vector<Row> all(entry->contents.size() / entry->row_size);
  for (uint32_t index = 0; index < all.size(); ++index) {
    all[index] = {entry->contents.subspan(index * entry->row_size, entry->row_size), entry->section, index};
  }
  return all;
}

std::string DumpFile::string(uint64_t offset) const { return std::string(dwarf::string_at(strings_, offset)); }

bool holds_code(Bytes image, uint64_t address) try {
  const SectionHeaders headers(image);
  for (uint64_t index = 1; index < headers.count(); ++index) {
    const Elf64_Shdr section = headers.at(index);
    // Code that has not been loaded is at 0.
    if ((section.sh_flags & SHF_EXECINSTR) != 0 && section.sh_addr != 0 && address - section.sh_addr < section.sh_size)
      return true;
  }
  return false;
} catch (const std::runtime_error&) {
  throw std::runtime_error("the code in it is damaged");
}

}  // namespace rankstack::cuda
