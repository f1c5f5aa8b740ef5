// The keeper's knowledge of its node: who the job's ranks are, and what has become of each. It passes requests for
// samples on to them, and decides nothing about reports.
#pragma once

#include <list>
#include <vector>

#include "opal/node/survey.h"
#include "opal/node/vitals.h"

namespace rankstack::node {

struct Member {
  Caller joined;  // with its streams
  Vitals vitals;
  int outer_pid;
  int line;  // its lifeline; -1 once that has ended
  record::Fate fate = record::Fate::running;
  bool is_finalizing = false;
  bool has_had_sigterm = false;
  std::optional<std::chrono::steady_clock::time_point> waits_since;  // in a call that is overdue
  Vitals::End end;                                                   // if it went without a word

  ProcessKey key() const { return key_of(*joined.request); }
};

// A process that has had a SIGTERM, be it a member or not.
struct Termination {
  enum class Outcome : uint8_t { open, well, badly, overtaken };  // the last by a failure of its own

  ProcessKey key;
  std::optional<Caller> sample;  // until it is taken
  int line;
  Outcome outcome = Outcome::open;
  bool has_finalized_since = false;
};

class Roster {
 public:
  explicit Roster(safe::ScopedFd listener);

  // Takes in all news, after waiting for some until the deadline.
  void listen(safe::Deadline deadline);
  // Whether no rank is left that could have any.
  bool is_deserted() const;
  // Whether a rank has vanished or had a SIGTERM, and the keeper has not yet acted on that.
  bool has_news() const { return !vanished.empty() || has_new_termination(); }
  bool has_new_termination() const;
  bool is_terminating(const Member& member) const;
  // Asks the ranks that run for samples.
  Survey survey();
  // Lets these processes go on, and forgets them.
  void release_terminations();

  std::list<Member> members;
  std::vector<Member*> vanished;  // in the order in which they went; the keeper takes them out
  std::list<Termination> terminations;
  bool is_over = false;  // see RollHeader
  bool has_given_survivors = false;

 private:
  struct Connection {
    safe::ScopedFd fd;
    Member* member = nullptr;
    Termination* termination = nullptr;
    bool reports_failure = false;
  };

  void accept_all();
  void read_all(Connection& connection);
  void admit(Connection& connection, Caller caller);
  void take_note(Connection& connection, Note note);
  void take_end(Connection& connection);
  void answer(int connection, Note question);

  safe::ScopedFd listener_;
  safe::ScopedFd events_;
  std::list<Connection> connections_;
};

}  // namespace rankstack::node
