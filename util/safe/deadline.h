// A moment on the monotonic clock. Every wait on the way to a report has one.
#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>

#include "util/safe/syscall.h"

namespace rankstack::safe {

using Duration = std::chrono::nanoseconds;

inline timespec to_timespec(Duration duration) {
  return {duration.count() / std::nano::den, duration.count() % std::nano::den};
}

inline void sleep_for(Duration duration) {
  const timespec length = to_timespec(duration);
  sys(SYS_nanosleep, &length, nullptr);
}

// Since 1970. Unlike the monotonic clock, it means the same on all nodes.
inline int64_t time_of_day_us() {
  timespec time{};
  sys(SYS_clock_gettime, CLOCK_REALTIME, &time);
  return time.tv_sec * std::micro::den + time.tv_nsec / 1000;
}

class Deadline {
 public:
  static Deadline after(Duration duration) { return Deadline(now() + duration); }

  Duration left() const { return std::max(end_ - now(), Duration::zero()); }
  bool passed() const { return left() == Duration::zero(); }

  // The deadline for a step that may use `percent` of the time that is left, and never more than `most`.
  Deadline share(int percent, Duration most = Duration::max()) const {
    return after(std::min(left() / 100 * percent, most));
  }

 private:
  explicit Deadline(Duration end) : end_(end) {}

  static Duration now() {
    timespec time{};
    sys(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
  }

  Duration end_;
};

}  // namespace rankstack::safe
