// Descriptors: owning, reading and writing them.
#pragma once

#include <fcntl.h>

#include <span>
#include <string_view>
#include <utility>

#include "util/safe/deadline.h"
#include "util/safe/function_ref.h"

namespace rankstack::safe {

// Owns a descriptor, or holds the error of the call that should have made one.
class ScopedFd {
 public:
  ScopedFd() = default;
  explicit ScopedFd(long result) : fd_(static_cast<int>(result)) {}
  ScopedFd(ScopedFd&& other) noexcept : fd_(other.release()) {}
  ScopedFd& operator=(ScopedFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~ScopedFd() { close(); }

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int error() const { return fd_ < 0 ? -fd_ : 0; }
  int release() { return std::exchange(fd_, -EBADF); }
  // Returns 0 or an errno value; a network file system may report a failed write only here.
  int close() { return fd_ < 0 ? 0 : static_cast<int>(-sys(SYS_close, release())); }

 private:
  int fd_ = -EBADF;
};

inline ScopedFd open_at(int folder, const char* path, int flags = O_RDONLY, int mode = 0) {
  return ScopedFd(sys(SYS_openat, folder, path, flags | O_CLOEXEC | O_NOCTTY, mode));
}

inline ScopedFd open_file(const char* path, int flags = O_RDONLY, int mode = 0) {
  return open_at(AT_FDCWD, path, flags, mode);
}

// These return 0 or an errno value.
int write_all(int fd, std::string_view bytes);
// One write for each line, so that the lines of processes that share a stream do not mix.
int write_lines(int fd, std::string_view text);
// Faster: each write has as many whole lines as a pipe takes in one piece.
int write_in_pieces(int fd, std::string_view text);

// Prints "rankstack: MESSAGE" as one line.
void print_message(int fd, std::string_view message);

// Whether `fd` became readable, or was closed at its other end, in time.
bool wait_readable(int fd, Deadline deadline);

// Calls `visit` with each piece of the file that ends in `separator`, or at the end of the file. A piece longer
// than `buffer` is cut. Returns 0 or an errno value.
int for_each_piece(int fd, char separator, std::span<char> buffer, FunctionRef<void(std::string_view)> visit);

// Calls `visit` with each name in a folder, "." and ".." included. Returns 0 or an errno value.
int for_each_entry(const char* folder, FunctionRef<void(std::string_view)> visit);

}  // namespace rankstack::safe
