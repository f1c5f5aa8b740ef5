#include "opal/node/intake.h"

#include <poll.h>

#include "opal/node/safe/socket.h"

namespace rankstack::node {

Intake::~Intake() {
  listener_.close();
  // Closing would not do while a stuck child of the reporter holds a copy.
  for (const safe::ScopedFd& connection : held_) shutdown(connection.get(), SHUT_RDWR);
}

std::vector<Caller> Intake::gather(size_t most, safe::Duration quiet, safe::Deadline deadline) {
  std::vector<Caller> callers;
  for (auto lull = deadline.share(100, quiet); listener_ && callers.size() < most && !deadline.passed();) {
    std::vector<pollfd> watched;
    watched.reserve(silent_.size() + 1);
    for (const safe::ScopedFd& connection : silent_) watched.push_back({connection.get(), POLLIN, 0});
    watched.push_back({listener_.get(), POLLIN, 0});
    const timespec left = safe::to_timespec(lull.left());
    if (ppoll(watched.data(), watched.size(), &left, nullptr) <= 0) break;

    for (auto index = std::ssize(silent_); index-- > 0;) {
      if (watched[index].revents == 0) continue;
      if (auto caller = receive_request(silent_[index].get())) {
        callers.push_back(std::move(*caller));
        held_.push_back(std::move(silent_[index]));
        lull = deadline.share(100, quiet);
      }
      silent_.erase(silent_.begin() + index);
    }
    if (watched.back().revents != 0) {
      safe::ScopedFd connection = accept_same_user(listener_.get());
      // Another user must not be able to prolong the wait.
      if (connection.error() == EACCES && !lull.passed()) continue;
      if (!connection) break;
      silent_.push_back(std::move(connection));
    }
  }
  return callers;
}

}  // namespace rankstack::node
