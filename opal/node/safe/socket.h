// What both ends of a connection to the reporter share.
#pragma once

#include <sys/socket.h>

#include <array>

#include "opal/node/safe/request.h"
#include "util/safe/syscall.h"

namespace rankstack::node {

// An abstract socket has no permissions, so each end checks the other.
inline bool is_same_user(int connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return safe::sys(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == safe::sys(SYS_geteuid);
}

// A request with its descriptors, laid out for sendmsg and recvmsg.
struct Envelope {
  explicit Envelope(const Request& request) : body{const_cast<Request*>(&request), sizeof request} {}
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  static constexpr size_t rights_size = CMSG_LEN(sizeof(int) * attachment_count);
  cmsghdr* rights() { return reinterpret_cast<cmsghdr*>(control.data()); }
  int* descriptors() { return reinterpret_cast<int*>(CMSG_DATA(rights())); }

  iovec body;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int) * attachment_count)> control{};
  msghdr message{.msg_iov = &body, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace rankstack::node
