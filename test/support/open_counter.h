// Counts how often any process opens a file.
#pragma once

#include <sys/inotify.h>
#include <unistd.h>

#include <filesystem>

#include "util/safe/io.h"

namespace rankstack::test {

class OpenCounter {
 public:
  // Closes are watched too, or the kernel would merge the opens.
  explicit OpenCounter(const std::filesystem::path& file) {
    inotify_add_watch(events_.get(), file.c_str(), IN_OPEN | IN_CLOSE);
  }

  // Since the last call.
  int count() const {
    int opens = 0;
    for (inotify_event event{}; read(events_.get(), &event, sizeof event) > 0;) {
      opens += (event.mask & IN_OPEN) != 0 ? 1 : 0;
    }
    return opens;
  }

 private:
  safe::ScopedFd events_{inotify_init1(IN_NONBLOCK)};
};

}  // namespace rankstack::test
