#include "util/process/address_space.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "util/safe/text.h"

namespace rankstack::process {

AddressSpace::AddressSpace(safe::ScopedFd memory, int maps, safe::ScopedFd program)
    : memory_(std::move(memory)), program_(std::move(program)) {
  safe::for_each_mapping(maps, [&](const safe::Mapping& mapping, std::string_view path) {
    regions_.push_back({mapping, std::string(path)});
  });
}

bool AddressSpace::read(uint64_t address, void* into, size_t size) const {
  const auto read_directly = [&](uint64_t from, void* to, size_t count) {
    return pread(memory_.get(), to, count, static_cast<off_t>(from)) == static_cast<ssize_t>(count);
  };
  const uint64_t offset = address % page_size;
  if (size > page_size - offset) return read_directly(address, into, size);

  // An unwinder reads many words from few pages.
  Page& page = recent_pages_[address / page_size % recent_pages_.size()];
  if (page.address != address - offset) {
    page.address = Page().address;
    if (!read_directly(address - offset, page.bytes.data(), page_size)) return false;
    page.address = address - offset;
  }
  std::copy_n(&page.bytes[offset], size, static_cast<std::byte*>(into));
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

}  // namespace rankstack::process
