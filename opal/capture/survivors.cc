#include "opal/capture/survivors.h"

#include "opal/capture/outside.h"

namespace rankstack::capture {

using record::Fate;

node::Caller caller_for(const node::RollEntry& entry, const node::Identity& neighbour) {
  node::Caller caller;
  node::Request& request = *caller.request;
  request.identity = neighbour;
  request.identity.rank = entry.rank;
  request.identity.started_us = entry.started_us;
  request.identity.books = entry.books;
  request.pid = entry.pid;
  request.event = {.fate = entry.fate, .time_us = safe::time_of_day_us()};
  return caller;
}

void add_survivors(node::Survey& survey, const node::Identity& neighbour, Targets& targets, safe::Deadline deadline) {
  for (node::Caller& sample : std::exchange(survey.samples, {})) targets.emplace_back(std::move(sample));
  std::vector<Outsider> silent;
  for (const node::RollEntry& entry : survey.others) {
    node::Caller caller = caller_for(entry, neighbour);
    if (entry.fate == Fate::running) {
      caller.request->event.fate = Fate::unresponsive;
      silent.push_back({entry.outer_pid, std::move(caller)});
    } else if (entry.fate == Fate::finished || entry.fate == Fate::killed) {
      targets.emplace_back(std::move(caller));
    }
  }
  sample_from_outside(silent, targets, deadline);
}

}  // namespace rankstack::capture
