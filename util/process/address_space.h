// The memory, mappings and modules of another process that is held still, or whose stacks have been copied. It is read
// through descriptors that the process may have opened itself, so ptrace need not be allowed.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "util/safe/io.h"
#include "util/safe/loaded_image.h"
#include "util/safe/mappings.h"

namespace rankstack::process {

// A loaded program or library.
struct Module {
  std::string path;
  std::string build_id;  // in hex; empty if it has none
  safe::LoadedImage image;
  safe::Mapping code;
};

// Equal for the same file in any process.
using ModuleKey = std::tuple<std::string, std::string, uint64_t>;

inline ModuleKey key_of(const Module& module) { return {module.path, module.build_id, module.code.inode}; }

struct Region : safe::Mapping {
  std::string path;
};

class AddressSpace {
 public:
  // The descriptors are of /proc/PID/mem, maps and exe.
  AddressSpace(safe::ScopedFd memory, int maps, safe::ScopedFd program);

  // The bytes must outlive this.
  void add_copy(uint64_t address, std::span<const std::byte> bytes);
  // For a process that has gone on: memory that it can write is read only from the copies, and its code from its files
  // if it has died.
  void trust_only_copies() { trusts_only_copies_ = true; }
  bool has_gone_on() const { return trusts_only_copies_; }

  bool read(uint64_t address, void* into, size_t size) const;
  template <class T>
  bool read(uint64_t address, T& value) const {
    return read(address, &value, sizeof value);
  }
  // From the process itself, for what has not changed since its copies were made.
  bool read_now(uint64_t address, void* into, size_t size) const;
  // Likewise: up to its NUL, and at most `most` bytes. It ends early where memory does.
  std::string read_string(uint64_t address, size_t most) const;
  bool write(uint64_t address, const void* from, size_t size) const;

  std::span<const Region> regions() const { return regions_; }
  const Region* region_at(uint64_t address) const;
  bool is_code(uint64_t address) const;
  // Null for data and for generated code.
  const Module* module_at(uint64_t address) const;

  // The file that was executed, even if it has been deleted since.
  int program_fd() const { return program_.get(); }
  std::string program_path() const;
  // The names of those whose versioned symbols it imports. Being linked to one is not enough.
  std::vector<std::string> libraries_used_by(const Module& module) const;

 private:
  static constexpr uint64_t page_size = 4096;
  using Page = std::array<std::byte, page_size>;

  bool read_uncached(uint64_t address, void* into, size_t size) const;
  bool read_from_file(const Region& region, uint64_t address, void* into, size_t size) const;

  std::map<uint64_t, std::span<const std::byte>> copies_;  // by their address
  bool trusts_only_copies_ = false;
  safe::ScopedFd memory_;
  safe::ScopedFd program_;
  std::vector<Region> regions_;
  mutable std::map<const Region*, std::optional<Module>> modules_;
  mutable std::map<uint64_t, Page> recent_pages_;
};

}  // namespace rankstack::process
