#include "opal/node/safe/socket.h"

#include <poll.h>

#include <cerrno>

namespace rankstack::node {
namespace {

using safe::ScopedFd;
using safe::sys;

constexpr int socket_type = SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC;

// A body with its descriptors, laid out for sendmsg and recvmsg.
struct Envelope {
  explicit Envelope(std::span<const std::byte> body)
      : parts{{{&attached, sizeof attached}, {const_cast<std::byte*>(body.data()), body.size()}}} {}
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  cmsghdr* rights() { return reinterpret_cast<cmsghdr*>(control.data()); }
  int* descriptors() { return reinterpret_cast<int*>(CMSG_DATA(rights())); }

  uint8_t attached = 0;  // a bit for each Attachment
  std::array<iovec, 2> parts;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Descriptors))> control{};
  msghdr message{.msg_iov = parts.data(),
                 .msg_iovlen = parts.size(),
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};

}  // namespace

Address::Address(std::string_view role, std::string_view key) {
  safe::Text text(std::span(address_.sun_path).subspan(1));
  text << "rankstack." << sys(SYS_geteuid) << '.' << role << '.' << key;
  size_ = offsetof(sockaddr_un, sun_path) + 1 + text.view().size();
}

std::string_view Address::name() const { return &address_.sun_path[1]; }

ScopedFd Address::connect() const {
  ScopedFd socket(sys(SYS_socket, AF_UNIX, socket_type, 0));
  if (!socket) return socket;
  if (const long error = sys(SYS_connect, socket.get(), &address_, size_)) return ScopedFd(error);
  return is_same_user(socket.get()) ? std::move(socket) : ScopedFd(-EACCES);
}

ScopedFd Address::listen() const {
  ScopedFd socket(sys(SYS_socket, AF_UNIX, socket_type, 0));
  if (!socket) return socket;
  long error = sys(SYS_bind, socket.get(), &address_, size_);
  if (error == 0) error = sys(SYS_listen, socket.get(), SOMAXCONN);
  return error == 0 ? std::move(socket) : ScopedFd(error);
}

ucred peer_of(int connection) {
  ucred peer{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  sys(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

bool is_same_user(int connection) { return peer_of(connection).uid == sys(SYS_geteuid); }

ScopedFd accept_same_user(int listener) {
  ScopedFd connection(sys(SYS_accept4, listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  return !connection || is_same_user(connection.get()) ? std::move(connection) : ScopedFd(-EACCES);
}

Descriptors descriptors_of(const Attachments& attachments) {
  Descriptors descriptors{};
  std::ranges::transform(attachments, descriptors.begin(), &ScopedFd::get);
  return descriptors;
}

int send_message(int connection, std::span<const std::byte> body, const Descriptors& descriptors,
                 safe::Deadline deadline) {
  Envelope envelope(body);
  size_t count = 0;
  for (size_t index = 0; index < descriptors.size(); ++index) {
    if (descriptors[index] < 0) continue;
    envelope.attached |= 1 << index;
    envelope.descriptors()[count++] = descriptors[index];
  }
  *envelope.rights() = {.cmsg_len = CMSG_LEN(count * sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  envelope.message.msg_controllen = count == 0 ? 0 : CMSG_SPACE(count * sizeof(int));

  while (true) {
    const long sent = sys(SYS_sendmsg, connection, &envelope.message, MSG_NOSIGNAL | MSG_DONTWAIT);
    // A user may have only so many descriptors on their way.
    const bool is_full = sent == -EAGAIN || sent == -ETOOMANYREFS;
    if (!is_full || deadline.passed()) return sent < 0 ? static_cast<int>(-sent) : 0;
    safe::sleep_for(std::chrono::microseconds(500));
  }
}

long receive_message(int connection, std::span<std::byte> body, Attachments& attachments) {
  Envelope envelope(body);
  const auto receive = [&] { return sys(SYS_recvmsg, connection, &envelope.message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT); };
  long size = receive();
  // A peer that left something unread says so once, ahead of its own last messages.
  if (size == -ECONNRESET) size = receive();
  if (size <= 0) return size;

  const size_t count =
      envelope.message.msg_controllen == 0 ? 0 : (envelope.rights()->cmsg_len - CMSG_LEN(0)) / sizeof(int);
  for (size_t index = 0, next = 0; index < attachments.size() && next < count; ++index) {
    if ((envelope.attached >> index & 1) != 0) attachments[index] = ScopedFd(envelope.descriptors()[next++]);
  }
  return (envelope.message.msg_flags & MSG_TRUNC) != 0 ? -EMSGSIZE : size - static_cast<long>(sizeof envelope.attached);
}

}  // namespace rankstack::node
