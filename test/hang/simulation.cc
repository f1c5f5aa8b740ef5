#include "test/hang/simulation.h"

#include <algorithm>
#include <map>

namespace rankstack::test {
namespace {

using enum Instruction::Kind;
using record::any;
using record::Need;

uint64_t id_of(int communicator) { return record::world_id + communicator; }

}  // namespace

// Pairs that match, with a few faults: pure chance would hardly get past the first call.
Program random_program(std::mt19937& random, bool is_plain) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const auto unless_plain = [&](int odds) { return !is_plain && below(odds) == 0; };
  const auto or_any = [&](int value) { return unless_plain(4) ? any : value; };
  const int size = 2 + below(3);
  Program program(size);
  const auto add = [&](int rank, const Instruction& instruction) {
    std::vector<Instruction>& own = program[rank];
    const bool is_early = !own.empty() && below(4) == 0;
    if (below(12) != 0) own.insert(own.end() - static_cast<int>(is_early), instruction);
    if (unless_plain(3)) own.push_back({below(3) == 0 ? wait_any : wait_all});
  };
  for (int count = 1 + below(7); count > 0; --count) {
    const int communicator = static_cast<int>(below(4) == 0);
    const int members = communicator == 0 ? size : 2;
    if (below(5) == 0) {
      for (int rank = 0; rank < members; ++rank) add(rank, {.kind = barrier, .communicator = communicator});
      continue;
    }
    const int from = below(members);
    const int to = (from + 1 + below(members - 1)) % members;
    const int tag = below(2);
    const int mode = below(3);
    add(from, {send, to, below(10) == 0 ? 2 : tag, communicator, !unless_plain(2), mode == 0, mode == 1});
    add(to, {receive, or_any(from), or_any(tag), communicator, !unless_plain(2)});
  }
  for (std::vector<Instruction>& own : program) own.insert(own.end(), {{wait_all}, {finalize}});
  return program;
}

Simulation::Simulation(const Program& program) : program_(&program) {
  for (const std::vector<Instruction>& own : program) ranks_.push_back({.slots = std::vector<Slot>(own.size())});
}

int Simulation::barriers_of(int rank, int communicator) const {
  int count = 0;
  for (int index = 0; index < begun(rank); ++index)
    count += at(rank, index).kind == barrier && at(rank, index).communicator == communicator;
  return count;
}

std::vector<int> Simulation::operations_of_call(int rank) const {
  const Instruction& call = current(rank);
  if (call.kind != wait_all && call.kind != wait_any)
    return call.blocks ? std::vector{position(rank)} : std::vector<int>();
  std::vector<int> pending;
  for (int index = 0; index < position(rank); ++index) {
    if (at(rank, index).kind <= receive && !ranks_[rank].slots[index].is_reaped) pending.push_back(index);
  }
  return pending;
}

std::vector<int> Simulation::awaited_by(int rank) const {
  const Instruction& call = current(rank);
  if (call.kind <= receive) return {call.peer};
  std::vector<int> late;
  for (int other = 0; call.kind == barrier && other < (call.communicator == 0 ? size() : 2); ++other) {
    if (barriers_of(other, call.communicator) < barriers_of(rank, call.communicator)) late.push_back(other);
  }
  return late;
}

bool Simulation::is_complete(int rank, int index) const {
  const Instruction& instruction = at(rank, index);
  if (instruction.kind == barrier) return awaited_by(rank).empty();
  return instruction.is_buffered || ranks_[rank].slots[index].progress == Progress::matched;
}

bool Simulation::try_match(int sender, int send_index, int receiver, int receive_index) {
  const Instruction& out = at(sender, send_index);
  const Instruction& in = at(receiver, receive_index);
  Slot& sent = ranks_[sender].slots[send_index];
  Slot& wanted = ranks_[receiver].slots[receive_index];
  if (out.kind != send || in.kind != receive || sent.progress != Progress::arrived ||
      wanted.progress != Progress::arrived || out.peer != receiver || out.communicator != in.communicator ||
      (in.peer != any && in.peer != sender) || (in.tag != any && in.tag != out.tag))
    return false;
  sent.progress = Progress::matched;
  wanted = {Progress::matched, false, sender, out.tag};
  return true;
}

// A wildcard may take the first fitting message of any sender.
std::vector<Simulation> Simulation::begin_call(int rank) const {
  Simulation next = *this;
  next.ranks_[rank].is_in_call = true;
  next.ranks_[rank].slots[position(rank)].progress =
      current(rank).kind == send ? Progress::travelling : Progress::arrived;
  std::vector<Simulation> all;
  for (int sender = 0; sender < size(); ++sender) {
    Simulation matched = next;
    for (int index = 0; index < begun(sender); ++index) {
      if (matched.try_match(sender, index, rank, position(rank))) all.push_back(matched);
    }
  }
  return all.empty() ? std::vector{next} : all;
}

std::vector<Simulation> Simulation::end_call(int rank) const {
  const std::vector<int> operations = operations_of_call(rank);
  const auto after_reaping = [&](const std::vector<int>& reaped) {
    Simulation next = *this;
    for (const int index : reaped) next.ranks_[rank].slots[index].is_reaped = true;
    ++next.ranks_[rank].position;
    next.ranks_[rank].is_in_call = false;
    return next;
  };
  std::vector<Simulation> all;
  if (current(rank).kind == wait_any && !operations.empty()) {
    for (const int index : operations) {
      if (is_complete(rank, index)) all.push_back(after_reaping({index}));
    }
  } else if (std::ranges::all_of(operations, [&](int index) { return is_complete(rank, index); })) {
    all.push_back(after_reaping(operations));
  }
  return all;
}

std::vector<Simulation> Simulation::successors() const {
  std::vector<Simulation> all;
  for (int rank = 0; rank < size(); ++rank) {
    std::ranges::move(ranks_[rank].is_in_call ? end_call(rank) : begin_call(rank), std::back_inserter(all));
    // Messages to one rank arrive in order, and go to the first receive that fits.
    std::vector<bool> is_overtaking(size());
    for (int index = 0; index < begun(rank); ++index) {
      const int receiver = at(rank, index).peer;
      if (ranks_[rank].slots[index].progress != Progress::travelling || is_overtaking[receiver]) continue;
      is_overtaking[receiver] = true;
      Simulation& next = all.emplace_back(*this);
      next.ranks_[rank].slots[index].progress = Progress::arrived;
      for (int posted = 0; posted < begun(receiver); ++posted) next.try_match(rank, index, receiver, posted);
    }
  }
  return all;
}

record::Operation Simulation::describe(int rank, int index) const {
  const Instruction& own = at(rank, index);
  if (own.kind == barrier) {
    return {"MPI_Barrier",
            {.communicator = id_of(own.communicator),
             .number = static_cast<uint32_t>(barriers_of(rank, own.communicator)),
             .need = Need::all_members}};
  }
  uint32_t number = 0;
  for (int earlier = 0; earlier <= index; ++earlier) {
    number += at(rank, earlier).kind == own.kind && (own.kind == receive || at(rank, earlier).peer == own.peer);
  }
  const Need send_need = own.is_synchronous ? Need::receive : Need::receive_or_room;
  return {own.kind == send ? "MPI_Send" : "MPI_Recv",
          {id_of(own.communicator), 100'000, own.peer, own.tag, number, own.kind == send ? send_need : Need::message}};
}

int Simulation::travelling() const {
  int count = 0;
  for (const Rank& rank : ranks_)
    count += static_cast<int>(std::ranges::count(rank.slots, Progress::travelling, &Slot::progress));
  return count;
}

bool Simulation::has_travelling_message(int rank) const {
  return std::ranges::count(ranks_[rank].slots, Progress::travelling, &Slot::progress) != 0;
}

record::Process Simulation::capture(int rank, bool has_slow_network) const {
  record::Mpi mpi;
  std::vector<int> operations;
  if (ranks_[rank].is_in_call) {
    // A call that could return has not been waiting for long.
    const bool is_old = end_call(rank).empty() && (has_slow_network || !has_travelling_message(rank));
    record::Call& call =
        mpi.calls.emplace_back(record::Call{.function = is_finalizing(rank) ? "MPI_Finalize" : "MPI_Call",
                                            .waited_us = is_old ? 5'000'000 : 1,
                                            .needs_only_one = current(rank).kind == wait_any});
    if (!is_finalizing(rank)) operations = operations_of_call(rank);
    for (const int index : operations) call.operations.push_back(describe(rank, index));
  }
  std::map<int, record::Traffic> traffic;
  for (int index = 0; index < begun(rank); ++index) {
    const Instruction& own = at(rank, index);
    const Slot& slot = ranks_[rank].slots[index];
    if (own.kind == send) {
      record::Traffic& with = traffic[own.peer];
      with.sent = with.sent + record::Tally::of({id_of(own.communicator), own.tag});
      with.latest_sent[with.sent.count % record::Traffic::remembered] = {id_of(own.communicator), own.tag};
    } else if (own.kind == receive && slot.is_reaped) {
      traffic[slot.source].received =
          traffic[slot.source].received + record::Tally::of({id_of(own.communicator), slot.tag});
    } else if (own.kind == receive && std::ranges::count(operations, index) == 0) {
      mpi.receives.push_back(describe(rank, index));
    }
  }
  for (auto& [peer, with] : traffic) mpi.traffic.emplace_back(with).peer = peer;
  for (int communicator = 0; communicator < (rank < 2 ? 2 : 1); ++communicator) {
    mpi.communicators.push_back(std::make_shared<record::Communicator>(
        record::Communicator{.id = id_of(communicator),
                             .size = communicator == 0 ? size() : 2,
                             .collectives = static_cast<uint32_t>(barriers_of(rank, communicator))}));
  }
  return {.rank = rank, .event = {.fate = record::Fate::running, .time_us = 10'000'000}, .mpi = std::move(mpi)};
}

}  // namespace rankstack::test
