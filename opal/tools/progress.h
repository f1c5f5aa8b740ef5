// One line on standard error that says what a command is busy with. It appears only on a terminal, once that has been
// silent for half a second, and is erased before any other output.
#pragma once

#include <cstdint>
#include <mutex>
#include <string_view>

namespace rankstack::tools {

// Begins a step. With the bytes that it has to read, the line has a percentage.
void show_progress(std::string_view step, uint64_t total_bytes = 0);
void count_progress(uint64_t bytes);

// Keeps the line off the terminal, for output or while the command only waits for its input.
class ScopedNoProgress {
 public:
  ScopedNoProgress();
  ScopedNoProgress(const ScopedNoProgress&) = delete;
  ScopedNoProgress& operator=(const ScopedNoProgress&) = delete;
  ~ScopedNoProgress();

 private:
  std::unique_lock<std::mutex> lock_;
};

}  // namespace rankstack::tools
