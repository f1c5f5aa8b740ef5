// The reporter's end of the node's socket: it gathers the requests of the ranks that fail together.
#pragma once

#include <vector>

#include "opal/node/caller.h"
#include "util/safe/io.h"

namespace rankstack::node {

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
