#include "opal/agent/safe/membership.h"

#include <sys/stat.h>

#include "opal/agent/safe/config.h"
#include "opal/agent/safe/live_helper.h"

namespace rankstack::agent {
namespace {

using namespace std::chrono_literals;
using safe::ScopedFd;
using safe::sys;

ino_t inode_of(int fd) {
  struct stat status{};
  return sys(SYS_fstat, fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

ScopedFd reach_keeper(safe::Deadline deadline) {
  const node::Address address = node::keeper_address(config.identity.job.data());
  for (const auto patience = deadline.share(100, 250ms); !patience.passed(); safe::sleep_for(200us)) {
    ScopedFd connection = address.connect();
    if (connection.error() == EAGAIN) continue;
    if (connection.error() != ECONNREFUSED || safe::adopts_orphans()) return connection;
    const ScopedFd listener = address.listen();
    if (listener.error() == EADDRINUSE) continue;
    // A keeper ends when nobody is connected, so this comes first.
    connection = address.connect();
    if (connection) run_unnoticed([&] { node::exec_keeper(config.reporter, listener.get()); }, deadline);
    return connection;
  }
  return {};
}

}  // namespace

bool Line::open(const node::Request& request, node::Descriptors descriptors) {
  close();
  const auto deadline = safe::Deadline::after(config.timeout).share(50, 5s);
  const ScopedFd connection = reach_keeper(deadline);
  for (const auto& [attachment, stream] : {std::pair(node::stdout_fd, 1), std::pair(node::stderr_fd, 2)}) {
    if (stream != connection.get() && sys(SYS_fcntl, stream, F_GETFD) >= 0) descriptors[attachment] = stream;
  }
  if (!connection || node::send(connection.get(), request, descriptors, deadline.share(20)) != 0) return false;

  // A dying process's descriptors are closed from the highest down. So the keeper hears of a death before the
  // launcher does, and can tell that rank from those that the launcher then kills.
  const long fd = sys(SYS_fcntl, connection.get(), F_DUPFD_CLOEXEC, std::max(config.identity.launcher_fd, 2) + 1);
  inode_ = inode_of(connection.get());
  fd_ = fd >= 0 ? static_cast<int>(fd) : -1;
  return fd >= 0;
}

int Line::get() const {
  const int fd = fd_;
  return fd >= 0 && inode_of(fd) == inode_ ? fd : -1;
}

void Line::close() {
  const int fd = get();
  if (fd_.exchange(-1) >= 0 && fd >= 0) sys(SYS_close, fd);
}

void Line::tell(node::Note note) const {
  // The child of a vfork runs no hook that would drop the line.
  if (const int fd = get(); fd >= 0 && safe::process_id() == config.identity.pid) node::send(fd, note);
}

void Line::wait_for_keeper(safe::Deadline deadline) const {
  if (const int fd = get(); fd >= 0) safe::wait_readable(fd, deadline);
}

void drop_lines() {
  lifeline.close();
  termination_line.close();
}

void wait_for_report(safe::Deadline deadline) {
  while (reporting_process == safe::process_id() && !deadline.passed()) safe::sleep_for(1ms);
}

}  // namespace rankstack::agent
