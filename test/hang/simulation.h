// A small model of MPI, written from the standard's rules of matching. It runs random programs in any order, and makes
// generated records of where they are.
#pragma once

#include <random>
#include <vector>

#include "mca/record/record.h"

namespace rankstack::test {

struct Instruction {
  enum Kind : uint8_t { send, receive, wait_all, wait_any, barrier, finalize } kind;
  int peer = 0;  // may be record::any, as may the tag
  int tag = 0;
  int communicator = 0;  // 0 is the world; 1 has the ranks 0 and 1
  bool blocks = true;
  bool is_synchronous = false;
  bool is_buffered = false;  // the send completes at once, which the record does not show
};

using Program = std::vector<std::vector<Instruction>>;  // by rank

// With `is_plain`, all calls block, and none has a wildcard.
Program random_program(std::mt19937& random, bool is_plain);

class Simulation {
 public:
  explicit Simulation(const Program& program);

  // All that one step can lead to.
  std::vector<Simulation> successors() const;
  // The index of the instruction that the rank is in, or is about to begin.
  int position(int rank) const { return ranks_[rank].position; }
  bool is_finalizing(int rank) const { return ranks_[rank].is_in_call && current(rank).kind == Instruction::finalize; }
  // How many messages are on their way.
  int travelling() const;
  // For a plain program: those that the rank's call needs.
  std::vector<int> awaited_by(int rank) const;
  // Over a slow network, a message may travel for any time.
  record::Process capture(int rank, bool has_slow_network) const;

  auto operator<=>(const Simulation&) const = default;

 private:
  enum class Progress : uint8_t { unposted, travelling, arrived, matched };

  struct Slot {
    Progress progress = Progress::unposted;  // a receive that is posted counts as arrived
    bool is_reaped = false;
    int source = 0;  // of what a receive has matched
    int tag = 0;

    auto operator<=>(const Slot&) const = default;
  };

  struct Rank {
    int position = 0;
    bool is_in_call = false;
    std::vector<Slot> slots;  // one for each instruction

    auto operator<=>(const Rank&) const = default;
  };

  const Instruction& at(int rank, int index) const { return (*program_)[rank][index]; }
  const Instruction& current(int rank) const { return at(rank, position(rank)); }
  int size() const { return static_cast<int>(ranks_.size()); }
  int begun(int rank) const { return position(rank) + (ranks_[rank].is_in_call ? 1 : 0); }
  int barriers_of(int rank, int communicator) const;
  std::vector<int> operations_of_call(int rank) const;
  bool is_complete(int rank, int index) const;
  bool has_travelling_message(int rank) const;
  bool try_match(int sender, int send, int receiver, int receive);
  std::vector<Simulation> begin_call(int rank) const;
  std::vector<Simulation> end_call(int rank) const;
  record::Operation describe(int rank, int index) const;

  const Program* program_;
  std::vector<Rank> ranks_;
};

}  // namespace rankstack::test
