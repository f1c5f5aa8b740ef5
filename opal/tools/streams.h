// The input and output of a command that streams. Errors are thrown as std::system_error.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <vector>

#include "util/safe/io.h"

namespace rankstack::tools {

class Input {
 public:
  Input(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

  // Waits for some bytes, which are good until the next call. Empty at the end.
  std::string_view read() {
    ssize_t count = 0;
    while ((count = ::read(fd_, buffer_.data(), buffer_.size())) < 0) {
      if (errno != EINTR && errno != EAGAIN) {
        throw std::system_error(errno, std::generic_category(), "cannot read " + name_);
      }
      is_ready_within(std::chrono::hours(1));
    }
    return {buffer_.data(), static_cast<size_t>(count)};
  }

  bool is_ready_within(safe::Duration time) const { return safe::wait_readable(fd_, safe::Deadline::after(time)); }

 private:
  int fd_;
  std::string name_;
  std::vector<char> buffer_ = std::vector<char>(128 << 10);
};

inline void write_output(std::string_view bytes) {
  if (const int error = safe::write_all(STDOUT_FILENO, bytes)) {
    throw std::system_error(error, std::generic_category(), "cannot write to standard output");
  }
}

}  // namespace rankstack::tools
