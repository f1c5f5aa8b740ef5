// The sockets on which a node's ranks, their keeper and their reporter meet, and the messages on them.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <span>
#include <string_view>

#include "opal/node/safe/request.h"
#include "util/safe/io.h"
#include "util/safe/text.h"

namespace rankstack::node {

// An abstract name, "rankstack.UID.ROLE.KEY", which vanishes with its socket.
class Address {
 public:
  Address(std::string_view role, std::string_view key);

  // These never block, and neither do the sockets that they give.
  safe::ScopedFd connect() const;
  safe::ScopedFd listen() const;
  // As /proc/net/unix has it after the "@".
  std::string_view name() const;

 private:
  sockaddr_un address_{.sun_family = AF_UNIX, .sun_path = {}};
  size_t size_ = 0;
};

// A job may outlive an upgrade of rankstack.
inline Address keeper_address(std::string_view job) { return {"keeper-" PACKAGE_VERSION, job}; }
// Where a snapshot waits for processes that have no keeper.
inline Address snapshot_address(int key) { return {"snapshot-" PACKAGE_VERSION, safe::FixedText<16>(key).view()}; }

// The value of the signal that asks such a process for a sample: this, with the key in its lower half.
inline constexpr uint64_t summons_mark = uint64_t{0x726b7374} << 32;

// Who made the other end. If that cannot be told, pid 0 and no user.
ucred peer_of(int connection);

// An abstract socket has no permissions, so each end checks the other.
bool is_same_user(int connection);

// Empty unless a process of the same user was waiting there.
safe::ScopedFd accept_same_user(int listener);

using Attachments = std::array<safe::ScopedFd, attachment_count>;
// A negative one is not sent.
using Descriptors = std::array<int, attachment_count>;
inline constexpr Descriptors no_descriptors{-1, -1, -1, -1, -1, -1, -1};

Descriptors descriptors_of(const Attachments& attachments);

// Waits for room until the deadline. Returns 0 or an errno value.
int send_message(int connection, std::span<const std::byte> body, const Descriptors& descriptors,
                 safe::Deadline deadline);

template <class Body>
int send(int connection, const Body& body, const Descriptors& descriptors = no_descriptors,
         safe::Deadline deadline = safe::Deadline::after({})) {
  return send_message(connection, std::as_bytes(std::span(&body, 1)), descriptors, deadline);
}

// Returns the size of the body; 0 at the end of the connection; or minus an errno value, EAGAIN if nothing waits.
long receive_message(int connection, std::span<std::byte> body, Attachments& attachments);

}  // namespace rankstack::node
