// A process that goes into a record, and all that has been found out about it so far.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "mca/host/subject.h"
#include "mca/record/record.h"
#include "opal/node/caller.h"
#include "opal/pmpi/safe/glance.h"
#include "util/process/address_space.h"
#include "util/safe/scoped_pages.h"
#include "util/values/frame_state.h"

namespace rankstack::capture {

struct RawStack {
  std::vector<mca::RawFrame> frames;
  uint32_t depth = 0;
  std::string unwinder;
  std::string stopped;
  std::vector<std::pair<record::Edit, size_t>> edits{};  // by index into `frames`, each with its level of inlining

  // The caller of the innermost `count` frames becomes frame 0.
  void drop_innermost(uint32_t count) {
    std::erase_if(frames, [count](const mca::RawFrame& frame) { return frame.depth < count; });
    for (mca::RawFrame& frame : frames) frame.depth -= count;
    depth -= count;
  }
};

struct Thread {
  node::ThreadState state;
  RawStack stack;

  // Otherwise only its name is known.
  bool is_captured() const { return state.registers != safe::cpu::Registers(); }
};

// The process is held until it has an answer; or it has sent a sample; or all that is known of it is its request.
struct Target {
  explicit Target(node::Caller caller);
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;

  bool is_held() const { return request.answer != nullptr; }
  mca::Subject subject() const;
  // Of a crash.
  std::optional<mcontext_t> signal_context() const;
  void answer(const node::Answer& answer) const;

  node::Caller call;
  node::Request& request;
  process::AddressSpace space;
  std::vector<Thread> threads;  // the one that is held comes first, or else the main one
  int uncaptured_threads = 0;
  std::optional<pmpi::Glance> glance;            // if its sample has its books of MPI calls
  std::vector<values::FrameState> frame_states;  // if it has failed, for each frame of its first thread
  record::Inspection inspection;
  RawStack thrown_from;  // where its uncaught exception was first thrown, if that is known
  std::string cause;
  std::string remark;

 private:
  void add_stopped_threads();
  void add_sampled_threads();

  safe::ScopedPages sample_;
};

// Those that go into one record.
using Targets = std::list<Target>;

std::vector<Target*> pointers_to(Targets& targets);

}  // namespace rankstack::capture
