// The files in /proc of a process that is not dumpable belong to root, so that it cannot open even its own.
#pragma once

#include <sys/prctl.h>

#include "util/safe/syscall.h"

namespace rankstack::safe {

inline bool is_dumpable() { return sys(SYS_prctl, PR_GET_DUMPABLE) == 1; }

class ScopedDumpable {
 public:
  ScopedDumpable() {
    if (!was_dumpable_) sys(SYS_prctl, PR_SET_DUMPABLE, 1);
  }
  ScopedDumpable(const ScopedDumpable&) = delete;
  ScopedDumpable& operator=(const ScopedDumpable&) = delete;
  ~ScopedDumpable() {
    if (!was_dumpable_) sys(SYS_prctl, PR_SET_DUMPABLE, 0);
  }

 private:
  bool was_dumpable_ = is_dumpable();
};

}  // namespace rankstack::safe
