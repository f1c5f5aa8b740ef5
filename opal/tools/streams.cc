#include "opal/tools/streams.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <system_error>

#include "opal/tools/progress.h"

namespace rankstack::tools {

using namespace std::chrono_literals;

safe::ScopedFd open_input(const std::string& path) {
  return path == "-" ? safe::ScopedFd(safe::sys(SYS_fcntl, STDIN_FILENO, F_DUPFD_CLOEXEC, 3))
                     : safe::open_file(path.c_str());
}

std::string name_of_input(const std::string& path) { return path == "-" ? "standard input" : path; }

uint64_t size_of_input(const std::string& path) {
  struct stat status{};
  const int failure = path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status);
  return failure == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

std::string_view Input::read() {
  // To wait for a person or for another program is no work of this one's.
  if (!is_ready_within(50ms)) {
    const ScopedNoProgress waiting;
    is_ready_within(1h);
  }
  ssize_t count = 0;
  // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the lock has been given back above
  while ((count = ::read(fd_, buffer_.data(), buffer_.size())) < 0) {
    if (errno != EINTR && errno != EAGAIN) {
      throw std::system_error(errno, std::generic_category(), "cannot read " + name_);
    }
    is_ready_within(1h);
  }
  count_progress(count);
  return {buffer_.data(), static_cast<size_t>(count)};
}

void write_output(std::string_view bytes) {
  static const bool is_to_terminal = isatty(STDOUT_FILENO) == 1;
  std::optional<ScopedNoProgress> in_the_way;
  if (is_to_terminal) in_the_way.emplace();
  if (const int error = safe::write_all(STDOUT_FILENO, bytes)) {
    throw std::system_error(error, std::generic_category(), "cannot write to standard output");
  }
}

}  // namespace rankstack::tools
