// The rank's connections to its node's keeper, which learns from their end that the rank is gone, and how far the
// rank has come on its way out.
#pragma once

#include <sys/types.h>

#include <atomic>

#include "opal/node/safe/socket.h"

namespace rankstack::agent {

// The descriptor lies among the program's, which may close it and use its number again.
class Line {
 public:
  // Connects, and starts the keeper if the node has none. The request goes with the process's streams.
  bool open(const node::Request& request, node::Descriptors descriptors);
  void close();

  // -1 unless it is open.
  int get() const;
  void tell(node::Note note) const;
  // Returns once the keeper has closed its end, or at the deadline.
  void wait_for_keeper(safe::Deadline deadline) const;

 private:
  std::atomic<int> fd_ = -1;
  ino_t inode_ = 0;
};

// From MPI_Init to the end of MPI_Finalize.
inline Line lifeline;
// From a SIGTERM on.
inline Line termination_line;

// For the child of a fork, whose copies would hide the rank's death.
void drop_lines();

// These hold a pid and not a flag, since a forked child inherits them.
inline std::atomic<int> failed_process;     // it has crashed, aborted or exited without MPI_Finalize
inline std::atomic<int> reporting_process;  // a thread is held until that, or a termination, is on record

inline bool is_leaving() { return failed_process == safe::process_id() || reporting_process == safe::process_id(); }

// Holds a thread that would end the process while another is still reporting.
void wait_for_report(safe::Deadline deadline);

}  // namespace rankstack::agent
