#include "util/process/address_space.h"

#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <filesystem>

#include "util/safe/text.h"

namespace rankstack::process {
namespace {

bool read_at(int file, uint64_t place, void* into, size_t size) {
  return pread(file, into, size, static_cast<off_t>(place)) == static_cast<ssize_t>(size);
}

}  // namespace

AddressSpace::AddressSpace(safe::ScopedFd memory, int maps, safe::ScopedFd program)
    : memory_(std::move(memory)), program_(std::move(program)) {
  safe::for_each_mapping(maps, [&](const safe::Mapping& mapping, std::string_view path) {
    regions_.push_back({mapping, std::string(path)});
  });
}

void AddressSpace::add_copy(uint64_t address, std::span<const std::byte> bytes) {
  if (!bytes.empty()) copies_[address] = bytes;
}

bool AddressSpace::read_from_file(const Region& region, uint64_t address, void* into, size_t size) const {
  if (size > region.end - address) return false;
  // The kernel gives all processes the same.
  if (const uint64_t own = getauxval(AT_SYSINFO_EHDR); region.path == "[vdso]" && own != 0) {
    const safe::ScopedFd memory = safe::open_file("/proc/self/mem");
    return read_at(memory.get(), own + address - region.start, into, size);
  }
  for (const std::string& path : {region.path, "/proc/self/fd/" + std::to_string(program_.get())}) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_ino != region.inode) continue;
    // A mapping's last page may reach past the end of its file.
    std::memset(into, 0, size);
    const auto offset = static_cast<off_t>(region.offset + address - region.start);
    return pread(safe::open_file(path.c_str()).get(), into, size, offset) > 0;
  }
  return false;
}

bool AddressSpace::read_now(uint64_t address, void* into, size_t size) const {
  return read_at(memory_.get(), address, into, size);
}

std::string AddressSpace::read_string(uint64_t address, size_t most) const {
  std::string text(most, '\0');
  const ssize_t size = pread(memory_.get(), text.data(), most, static_cast<off_t>(address));
  text.resize(strnlen(text.data(), std::max<ssize_t>(size, 0)));
  return text;
}

bool AddressSpace::read_uncached(uint64_t address, void* into, size_t size) const {
  if (!trusts_only_copies_) return read_now(address, into, size);
  const Region* region = region_at(address);
  if (region == nullptr || (region->writable && !region->executable)) return false;
  return read_now(address, into, size) || read_from_file(*region, address, into, size);
}

bool AddressSpace::read(uint64_t address, void* into, size_t size) const {
  if (auto copy = copies_.upper_bound(address); copy != copies_.begin()) {
    const auto& [start, bytes] = *--copy;
    if (address - start < bytes.size() && size <= bytes.size() - (address - start)) {
      std::copy_n(&bytes[address - start], size, static_cast<std::byte*>(into));
      return true;
    }
  }
  const uint64_t offset = address % page_size;
  if (size > page_size - offset) return read_uncached(address, into, size);

  // An unwinder reads many words from few pages.
  auto page = recent_pages_.find(address - offset);
  if (page == recent_pages_.end()) {
    constexpr size_t most_pages = 64;
    if (recent_pages_.size() == most_pages) recent_pages_.clear();
    Page bytes;
    if (!read_uncached(address - offset, bytes.data(), page_size)) return false;
    page = recent_pages_.emplace(address - offset, bytes).first;
  }
  std::copy_n(&page->second[offset], size, static_cast<std::byte*>(into));
  return true;
}

bool AddressSpace::write(uint64_t address, const void* from, size_t size) const {
  return pwrite(memory_.get(), from, size, static_cast<off_t>(address)) == static_cast<ssize_t>(size);
}

const Region* AddressSpace::region_at(uint64_t address) const {
  const auto region = std::ranges::upper_bound(regions_, address, {}, &Region::end);
  return region != regions_.end() && region->contains(address) ? &*region : nullptr;
}

bool AddressSpace::is_code(uint64_t address) const {
  const Region* region = region_at(address);
  return region != nullptr && region->executable;
}

const Module* AddressSpace::module_at(uint64_t address) const {
  const Region* region = region_at(address);
  if (region == nullptr || !region->executable) return nullptr;

  const auto [known, is_new] = modules_.try_emplace(region);
  std::optional<Module>& module = known->second;
  if (is_new) {
    const auto read_memory = [&](uint64_t from, void* into, size_t size) { return read(from, into, size); };
    if (const auto image = safe::read_loaded_image(read_memory, *region)) {
      module = {region->path, safe::Message(safe::HexBytes{image->build_id()}).c_str(), *image, *region};
    }
  }
  return module ? &*module : nullptr;
}

std::string AddressSpace::program_path() const {
  std::error_code unknown;
  const std::string link = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(program_.get()), unknown);
  return std::string(safe::without_deletion_mark(link));
}

std::vector<std::string> AddressSpace::libraries_used_by(const Module& module) const {
  const uint64_t bias = module.image.bias;
  std::map<int64_t, uint64_t> tags;
  const auto read_memory = [&](uint64_t from, void* into, size_t size) { return read(from, into, size); };
  safe::for_each_segment(read_memory, module.image.header, [&](const Elf64_Phdr& segment) {
    Elf64_Dyn entry{};
    for (uint64_t place = 0; segment.p_type == PT_DYNAMIC && place < segment.p_memsz; place += sizeof entry) {
      if (!read(bias + segment.p_vaddr + place, entry) || entry.d_tag == DT_NULL) break;
      tags[entry.d_tag] = entry.d_un.d_val;
    }
  });
  // The loader has added the bias to some of them.
  const auto address_of = [&](int64_t tag) { return tags[tag] < bias ? tags[tag] + bias : tags[tag]; };
  std::vector<std::string> names;
  Elf64_Verneed need{};
  for (uint64_t place = address_of(DT_VERNEED); names.size() < tags[DT_VERNEEDNUM] && read(place, need);
       place += need.vn_next) {
    names.push_back(read_string(address_of(DT_STRTAB) + need.vn_file, NAME_MAX));
    if (need.vn_next == 0) break;
  }
  return names;
}

}  // namespace rankstack::process
