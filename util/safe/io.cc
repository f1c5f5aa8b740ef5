#include "util/safe/io.h"

#include <dirent.h>
#include <poll.h>

#include <cerrno>
#include <climits>
#include <cstring>

#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::safe {

int write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const long written = sys(SYS_write, fd, bytes.data(), bytes.size());
    if (written == -EAGAIN) {  // The program made its stream non-blocking.
      pollfd writable{fd, POLLOUT, 0};
      sys(SYS_ppoll, &writable, 1, nullptr, nullptr);
    } else if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (written != -EINTR) {
      return static_cast<int>(-written);
    }
  }
  return 0;
}

int write_lines(int fd, std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = first(text, std::min(text.find('\n'), text.size()) + 1);
    if (const int error = write_all(fd, line)) return error;
    text.remove_prefix(line.size());
  }
  return 0;
}

int write_in_pieces(int fd, std::string_view text) {
  while (!text.empty()) {
    const size_t end = std::min(first(text, PIPE_BUF).rfind('\n'), text.find('\n', PIPE_BUF - 1));
    const std::string_view piece = first(text, std::min(end, text.size()) + 1);
    if (const int error = write_all(fd, piece)) return error;
    text.remove_prefix(piece.size());
  }
  return 0;
}

void print_message(int fd, std::string_view message) {
  const Message escaped(Escaped{message});
  write_all(fd, FixedText<sizeof(Message) + 16>("rankstack: ", escaped.view(), '\n').view());
}

bool wait_readable(int fd, Deadline deadline) {
  while (true) {
    pollfd readable{fd, POLLIN, 0};
    timespec left = to_timespec(deadline.left());
    const long ready = sys(SYS_ppoll, &readable, 1, &left, nullptr);
    if (ready != -EINTR) return ready > 0;
  }
}

int for_each_piece(int fd, char separator, std::span<char> buffer, FunctionRef<void(std::string_view)> visit) {
  size_t held = 0;
  bool in_cut_piece = false;
  while (true) {
    const long count = sys(SYS_read, fd, buffer.data() + held, buffer.size() - held);
    if (count == -EINTR) continue;
    if (count < 0) return static_cast<int>(-count);

    std::string_view rest(buffer.data(), held + count);
    while (rest.find(separator) != std::string_view::npos) {
      const std::string_view piece = take_field(rest, {&separator, 1});
      if (!std::exchange(in_cut_piece, false)) visit(piece);
    }
    if (count == 0 || rest.size() == buffer.size()) {
      if (!rest.empty() && !std::exchange(in_cut_piece, true)) visit(rest);
      if (count == 0) return 0;
      rest.remove_suffix(rest.size());
    }
    held = rest.size();
    std::memmove(buffer.data(), rest.data(), held);
  }
}

int for_each_entry(const char* folder, FunctionRef<void(std::string_view)> visit) {
  const ScopedFd fd = open_file(folder, O_RDONLY | O_DIRECTORY);
  if (!fd) return fd.error();
  alignas(dirent64) std::array<char, 2048> entries{};
  long size = 0;
  while ((size = sys(SYS_getdents64, fd.get(), entries.data(), entries.size())) > 0) {
    for (long offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[offset]);
      visit(entry->d_name);
      offset += entry->d_reclen;
    }
  }
  return static_cast<int>(-size);
}

}  // namespace rankstack::safe
