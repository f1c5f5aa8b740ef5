// A process that asked for a report, and all that has been found out about it so far.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "mca/host/subject.h"
#include "mca/record/record.h"
#include "opal/node/intake.h"
#include "util/process/address_space.h"

namespace rankstack::capture {

struct RawStack {
  std::vector<mca::RawFrame> frames;
  uint32_t depth = 0;
  std::string unwinder;
  std::string stopped;
};

struct Thread {
  node::ThreadState state;
  RawStack stack;
};

struct Victim {
  explicit Victim(node::Caller caller);
  Victim(const Victim&) = delete;
  Victim& operator=(const Victim&) = delete;

  mca::Subject subject() const;
  void answer(const node::Answer& answer) const;

  node::Caller call;
  const node::Request& request;
  process::AddressSpace space;
  std::vector<Thread> threads;  // the one that asked comes first
  int uncaptured_threads = 0;
  std::vector<record::ProbeResult> probes;
};

// Those that go into one record.
using Victims = std::deque<Victim>;

}  // namespace rankstack::capture
