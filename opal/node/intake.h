// The reporter's end of the node's socket: it gathers the requests of the ranks that fail together.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "opal/node/safe/request.h"
#include "util/safe/io.h"

namespace rankstack::node {

struct Caller {
  std::unique_ptr<Request> request;
  std::array<safe::ScopedFd, attachment_count> attachments;
};

// Nothing unless a whole request of this version is waiting on the connection.
std::optional<Caller> receive_request(int connection);

class Intake {
 public:
  // Without a listener, nobody ever calls.
  explicit Intake(safe::ScopedFd listener) : listener_(std::move(listener)) {}
  Intake(const Intake&) = delete;
  Intake& operator=(const Intake&) = delete;
  // Lets all callers go at once: a launcher kills the other ranks as soon as one has died.
  ~Intake();

  // Those who call until `most` have, or until nobody has for `quiet`.
  std::vector<Caller> gather(size_t most, safe::Duration quiet, safe::Deadline deadline);

 private:
  safe::ScopedFd listener_;
  std::vector<safe::ScopedFd> silent_;  // connected, with their request still to come
  std::vector<safe::ScopedFd> held_;
};

}  // namespace rankstack::node
