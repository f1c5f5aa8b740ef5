// Zeroed memory straight from the kernel, for code that may not use the heap or much stack.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <initializer_list>
#include <span>
#include <utility>

#include "util/safe/syscall.h"

namespace rankstack::safe {

class ScopedPages {
 public:
  ScopedPages() = default;
  // Empty if the kernel refuses.
  explicit ScopedPages(size_t size) {
    const long address =
        sys(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address > 0) bytes_ = {reinterpret_cast<std::byte*>(address), size};
  }
  ScopedPages(ScopedPages&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  ScopedPages& operator=(ScopedPages&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~ScopedPages() {
    if (!bytes_.empty()) sys(SYS_munmap, bytes_.data(), bytes_.size());
  }

  // Puts a private copy of a file's first `size` bytes at the start.
  bool map_file(int fd, size_t size) {
    return size <= bytes_.size() && sys(SYS_mmap, bytes_.data(), size, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, fd, 0) > 0;
  }

  explicit operator bool() const { return !bytes_.empty(); }
  std::span<std::byte> bytes() const { return bytes_; }
  std::span<char> characters() const { return {reinterpret_cast<char*>(bytes_.data()), bytes_.size()}; }

 private:
  std::span<std::byte> bytes_;
};

// An object of all zeros that lasts as long as the process, and is left out of its cores; null if the kernel refuses.
template <class T>
T* map_for_good() {
  const long address =
      sys(SYS_mmap, nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address < 0) return nullptr;
  // One huge page would be more than all that is used.
  for (const int advice : {MADV_NOHUGEPAGE, MADV_DONTDUMP}) sys(SYS_madvise, address, sizeof(T), advice);
  return reinterpret_cast<T*>(address);
}

}  // namespace rankstack::safe
