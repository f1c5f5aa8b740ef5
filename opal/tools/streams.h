// The input and output of a command that streams. Errors are thrown as std::system_error.
#pragma once

#include <string>
#include <vector>

#include "util/safe/io.h"

namespace rankstack::tools {

// "-" is standard input.
safe::ScopedFd open_input(const std::string& path);
std::string name_of_input(const std::string& path);

// 0 unless it is a regular file.
uint64_t size_of_input(const std::string& path);

class Input {
 public:
  Input(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

  // Waits for some bytes, which are good until the next call. Empty at the end.
  std::string_view read();

  bool is_ready_within(safe::Duration time) const { return safe::wait_readable(fd_, safe::Deadline::after(time)); }

 private:
  int fd_;
  std::string name_;
  std::vector<char> buffer_ = std::vector<char>(128 << 10);
};

void write_output(std::string_view bytes);

}  // namespace rankstack::tools
