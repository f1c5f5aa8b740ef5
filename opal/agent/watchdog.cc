#include "opal/agent/watchdog.h"

#include <span>

#include "opal/agent/safe/config.h"
#include "opal/agent/safe/membership.h"
#include "opal/pmpi/callers.h"

namespace rankstack::agent {

using namespace std::chrono_literals;

safe::Deadline Watchdog::look() {
  const safe::Duration timeout = config.hang_timeout;
  if (timeout == 0s) return safe::Deadline::after(24h);
  const safe::Duration period = std::clamp<safe::Duration>(timeout / 8, 100ms, 10s);
  // A rank that is held for a report of its own is neither waiting for MPI nor moving on.
  if (is_leaving()) return safe::Deadline::after(period);
  const int64_t now = pmpi::read_call_clock();
  // The time for which a job was suspended does not count against it.
  if (last_look_ == 0 || now - last_look_ > (period + std::max<safe::Duration>(period, 500ms)).count())
    awake_since_ = now;
  last_look_ = now;

  int64_t longest = 0;
  if (pmpi::books != nullptr && pmpi::books->counts.is_open) {
    for (pmpi::Caller& caller : std::span(pmpi::books->callers).first(pmpi::books->counts.callers)) {
      pmpi::observe(caller, now);
      // Another tool may have a thread that waits for as long as the job runs.
      if (!pmpi::is_helper(*pmpi::books, caller.thread)) longest = std::max(longest, pmpi::time_waited(caller, now));
    }
  }
  const safe::Duration waited(std::min(longest, is_overdue_ ? INT64_MAX : now - awake_since_));
  if (std::exchange(is_overdue_, waited >= timeout) != is_overdue_) {
    lifeline.tell({.kind = is_overdue_ ? node::Note::is_overdue : node::Note::has_moved_on, .waited = waited});
  }
  return safe::Deadline::after(is_overdue_ ? period : std::min<safe::Duration>(period, timeout - waited + 10ms));
}

}  // namespace rankstack::agent
