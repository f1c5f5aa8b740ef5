// A request as it arrives, with the descriptors through which its process can be read.
#pragma once

#include <memory>
#include <optional>

#include "opal/node/safe/socket.h"

namespace rankstack::node {

struct Caller {
  std::unique_ptr<Request> request = std::make_unique<Request>();
  Attachments attachments;
};

// Whether a message of this size, received into the request, was a request of this version.
inline bool is_request(long size, const Request& request) {
  static constexpr decltype(Request::version) version{PACKAGE_VERSION};
  return size == sizeof request && request.version == version;
}

// Nothing unless a whole request is waiting on the connection.
inline std::optional<Caller> receive_request(int connection) {
  Caller caller;
  const long size =
      receive_message(connection, std::as_writable_bytes(std::span(caller.request.get(), 1)), caller.attachments);
  return is_request(size, *caller.request) ? std::optional(std::move(caller)) : std::nullopt;
}

// Pids alone may be equal, where each rank has a container of its own.
using ProcessKey = std::pair<int, int64_t>;

inline ProcessKey key_of(const Request& request) { return {request.pid, request.identity.started_us}; }

}  // namespace rankstack::node
