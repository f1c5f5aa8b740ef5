#include "opal/tools/progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <string>
#include <thread>

#include "util/safe/io.h"
#include "util/safe/signals.h"
#include "util/safe/strings.h"

namespace rankstack::tools {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::string_view erase_line = "\r\033[K";

struct Line {
  std::mutex mutex;
  int owner = getpid();
  std::string step;
  uint64_t total_bytes = 0;
  std::atomic<uint64_t> done_bytes = 0;
  Clock::time_point start = Clock::now();
  Clock::time_point last_output = start;
  bool is_drawn = false;
};

// Never freed, since its thread runs until the process ends.
Line* line;

// What reads a pipe may be writing to the same terminal.
bool has_terminal_to_itself() {
  const char* kind = getenv("TERM");
  struct stat output{};
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb") &&
         fstat(STDOUT_FILENO, &output) == 0 && !S_ISFIFO(output.st_mode) && !S_ISSOCK(output.st_mode);
}

void draw() {
  const std::lock_guard lock(line->mutex);
  const bool is_in_foreground = tcgetpgrp(STDERR_FILENO) == getpgrp();
  if (line->step.empty() || Clock::now() - line->last_output < 500ms || !is_in_foreground) return;
  std::string text = fmt::format("rankstack: {}", line->step);
  if (line->total_bytes != 0)
    text += fmt::format(", {}%", std::min<uint64_t>(100 * line->done_bytes / line->total_bytes, 100));
  text += fmt::format(" ({} s)", (Clock::now() - line->start) / 1s);
  winsize window{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  // A line that wraps cannot be erased.
  safe::write_all(STDERR_FILENO, fmt::format("{}{}", erase_line, safe::first(text, size_t{window.ws_col} - 1)));
  line->is_drawn = true;
}

void start_drawing() {
  line = new Line;
  std::atexit([] { show_progress(""); });
  // A snapshot waits for signals in its own thread.
  const safe::SignalSet before = safe::set_signal_mask(safe::SignalSet::all().without(safe::fault_signals));
  try {
    std::thread([] {
      for (;; std::this_thread::sleep_for(100ms)) draw();
    }).detach();
  } catch (const std::system_error&) {
    line->owner = 0;
  }
  safe::set_signal_mask(before);
}

// A forked child has the mutex, in any state, but not the thread.
std::unique_lock<std::mutex> lock_and_erase() {
  if (line == nullptr || line->owner != getpid()) return {};
  std::unique_lock lock(line->mutex);
  if (std::exchange(line->is_drawn, false)) safe::write_all(STDERR_FILENO, erase_line);
  return lock;
}

}  // namespace

void show_progress(std::string_view step, uint64_t total_bytes) {
  static const bool is_wanted = has_terminal_to_itself();
  if (is_wanted && line == nullptr) start_drawing();
  if (const auto lock = lock_and_erase()) {
    line->step = step;
    line->total_bytes = total_bytes;
    line->done_bytes = 0;
  }
}

void count_progress(uint64_t bytes) {
  if (line != nullptr) line->done_bytes += bytes;
}

ScopedNoProgress::ScopedNoProgress() : lock_(lock_and_erase()) {}

ScopedNoProgress::~ScopedNoProgress() {
  if (lock_) line->last_output = Clock::now();
}

}  // namespace rankstack::tools
