// Reads a process's /proc/PID/maps.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "util/safe/function_ref.h"
#include "util/safe/text.h"

namespace rankstack::safe {

struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  uint64_t inode = 0;
  bool readable = false;
  bool writable = false;
  bool executable = false;
  // Where the first page of the same file is mapped, which for a program or library is its ELF header; or 0.
  uint64_t file_start = 0;

  bool contains(uint64_t address) const { return start <= address && address < end; }
};

// Calls `visit` with each mapping, by rising address, and its path or [name]. Returns 0 or an errno value.
int for_each_mapping(int maps_fd, FunctionRef<void(const Mapping&, std::string_view path)> visit);

// With a buffer from the caller, who may have little stack. It must hold the longest line.
int for_each_mapping(int maps_fd, std::span<char> buffer,
                     FunctionRef<void(const Mapping&, std::string_view path)> visit);

// For a path from /proc.
std::string_view without_deletion_mark(std::string_view path);

// The real path of the file that this process has at `address`, with no look-up in its file system.
void write_file_mapped_at(uint64_t address, Text& path);

}  // namespace rankstack::safe
