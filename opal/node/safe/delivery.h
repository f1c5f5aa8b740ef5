// Addresses a report or a record from a process to a sink.
#pragma once

#include <rankstack/component.h>

#include <string_view>

#include "opal/node/safe/request.h"

namespace rankstack::node {

// The streams are 1 and 2, which is right in the process itself.
inline rankstack_delivery delivery_for(const Request& request, const char* argument, std::string_view text) {
  const Identity& identity = request.identity;
  return {.argument = argument,
          .folder = identity.folder.data(),
          .job = identity.job.data(),
          .host = identity.host.data(),
          .rank = identity.rank,
          .pid = request.pid,
          .stdout_fd = 1,
          .stderr_fd = 2,
          .text = text.data(),
          .size = text.size(),
          .destination = {}};
}

}  // namespace rankstack::node
