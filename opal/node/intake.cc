#include "opal/node/intake.h"

#include <poll.h>

#include "opal/node/safe/socket.h"

namespace rankstack::node {

std::optional<Caller> receive_request(int connection) {
  Caller caller{std::make_unique<Request>(), {}};
  Envelope envelope(*caller.request);
  const ssize_t size = recvmsg(connection, &envelope.message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
  if (size <= 0 || envelope.rights()->cmsg_len != Envelope::rights_size) return std::nullopt;
  for (size_t index = 0; index < attachment_count; ++index) {
    caller.attachments[index] = safe::ScopedFd(envelope.descriptors()[index]);
  }
  if (size != sizeof(Request) || (envelope.message.msg_flags & MSG_TRUNC) != 0 ||
      caller.request->version != Request().version) {
    return std::nullopt;
  }
  return caller;
}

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
      safe::ScopedFd connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!connection) break;
      // Another user must not be able to prolong the wait.
      if (!is_same_user(connection.get())) {
        if (lull.passed()) break;
        continue;
      }
      silent_.push_back(std::move(connection));
    }
  }
  return callers;
}

}  // namespace rankstack::node
