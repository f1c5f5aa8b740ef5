#include "opal/node/roster.h"

#include <sys/epoll.h>

#include <algorithm>
#include <cstring>
#include <ranges>

namespace rankstack::node {
namespace {

using namespace std::chrono_literals;
using record::Fate;

// Edge-triggered, so that the ends of lifelines are listed in the order in which they came.
void watch(int events, int fd, void* connection) {
  epoll_event event{EPOLLIN | EPOLLET, {connection}};
  epoll_ctl(events, EPOLL_CTL_ADD, fd, &event);
}

}  // namespace

Roster::Roster(safe::ScopedFd listener) : listener_(std::move(listener)), events_(epoll_create1(EPOLL_CLOEXEC)) {
  watch(events_.get(), listener_.get(), nullptr);
  accept_all();
}

void Roster::listen(safe::Deadline deadline) {
  std::array<epoll_event, 256> ready{};
  auto time = static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(deadline.left()).count());
  for (int count = 0; (count = epoll_wait(events_.get(), ready.data(), ready.size(), std::exchange(time, 0))) > 0;) {
    for (const epoll_event& event : std::span(ready).first(count)) {
      if (event.data.ptr == nullptr) {
        accept_all();
      } else {
        read_all(*static_cast<Connection*>(event.data.ptr));
      }
    }
  }
  connections_.remove_if([](const Connection& connection) { return !connection.fd; });
}

bool Roster::is_deserted() const {
  return std::ranges::none_of(connections_, [](const Connection& connection) { return !!connection.fd; });
}

bool Roster::has_new_termination() const {
  return std::ranges::any_of(terminations, [](const Termination& each) { return each.sample.has_value(); });
}

bool Roster::is_terminating(const Member& member) const {
  return std::ranges::count(terminations, member.key(), &Termination::key) != 0;
}

void Roster::accept_all() {
  while (true) {
    safe::ScopedFd fd = accept_same_user(listener_.get());
    if (fd.error() == EACCES) continue;
    if (!fd) return;
    Connection& connection = connections_.emplace_back(std::move(fd));
    watch(events_.get(), connection.fd.get(), &connection);
    read_all(connection);
  }
}

void Roster::read_all(Connection& connection) {
  while (connection.fd) {
    Caller caller;
    const auto bytes = std::as_writable_bytes(std::span(caller.request.get(), 1));
    const long size = receive_message(connection.fd.get(), bytes, caller.attachments);
    if (size == -EAGAIN) return;
    if (size == sizeof(Note)) {
      Note note{};
      std::memcpy(&note, bytes.data(), sizeof note);
      take_note(connection, note);
    } else if (is_request(size, *caller.request)) {
      admit(connection, std::move(caller));
    } else {
      take_end(connection);
    }
  }
}

void Roster::admit(Connection& connection, Caller caller) {
  const int line = connection.fd.get();
  if (caller.request->event.fate == Fate::terminated) {
    const ProcessKey key = key_of(*caller.request);
    connection.termination = &terminations.emplace_back(key, std::move(caller), line);
  } else {
    const int pid = peer_of(line).pid;
    connection.member = &members.emplace_back(std::move(caller), Vitals(pid), pid, line);
  }
}

void Roster::take_note(Connection& connection, Note note) {
  using enum Termination::Outcome;
  if (Termination* termination = connection.termination) {
    termination->has_finalized_since |= note.kind == Note::finishes;
    if (termination->outcome != open || note.kind == Note::finishes) return;
    termination->outcome = note.kind == Note::ends_well ? well : badly;
    if (note.kind == Note::fails) termination->outcome = overtaken;
  } else if (Member* member = connection.member) {
    member->is_finalizing |= note.kind == Note::finalizes;
    member->has_had_sigterm |= note.kind == Note::has_sigterm;
    is_over |= note.kind == Note::is_reported;
    if (note.kind == Note::is_overdue) member->waits_since = std::chrono::steady_clock::now() - note.waited;
    if (note.kind == Note::has_moved_on) member->waits_since.reset();
    if (note.kind == Note::fails) member->fate = note.fate;
    if (note.kind == Note::finishes && member->fate == Fate::running) member->fate = Fate::finished;
  } else if (note.kind == Note::asks_for_survivors) {
    connection.reports_failure = true;
    if (std::exchange(has_given_survivors, true) || is_over) {
      send(connection.fd.get(), RollHeader{.is_over = is_over});
    } else {
      answer(connection.fd.get(), note);
    }
  } else {
    answer(connection.fd.get(), note);
  }
}

void Roster::take_end(Connection& connection) {
  is_over |= connection.reports_failure;
  if (connection.termination != nullptr) {
    // It may have called exec, or have exited by a way that the agent does not see.
    const process::ProcessState state = process::state_of(peer_of(connection.fd.get()).pid);
    bool is_well = state.wait_status ? state.wait_status == 0 : state.can_answer();
    // Its parent has been quicker to take the status.
    if (!state.exists) is_well = connection.termination->has_finalized_since;
    take_note(connection, {is_well ? Note::ends_well : Note::ends_badly});
    connection.termination->line = -1;
  }
  if (Member* member = connection.member) {
    member->line = -1;
    is_over |= record::is_own_doing(member->fate);
    const auto end = member->fate == Fate::running ? member->vitals.examine_end() : std::nullopt;
    if (end && (end->event.fate != Fate::exited || !member->is_finalizing)) {
      member->end = *end;
      member->fate = is_over ? Fate::killed : end->event.fate;
      vanished.push_back(member);
    } else if (member->fate == Fate::running) {
      member->fate = Fate::finished;
    }
  }
  // A child of the keeper, or a rank that is sending its sample, may hold a copy.
  epoll_ctl(events_.get(), EPOLL_CTL_DEL, connection.fd.get(), nullptr);
  connection.fd.close();
}

void Roster::answer(int connection, Note question) {
  auto asked = members | std::views::filter([&](const Member& each) {
                 return question.only_pid == 0 || question.only_pid == each.outer_pid;
               });
  const RollHeader header{members.empty() ? -1 : members.front().joined.request->identity.size, is_over};
  std::string roll(reinterpret_cast<const char*>(&header), sizeof header);
  for (const Member& member : asked) {
    const Request& request = *member.joined.request;
    const RollEntry entry{request.identity.rank,       request.pid, member.outer_pid,
                          request.identity.started_us, member.fate, request.identity.books};
    roll.append(reinterpret_cast<const char*>(&entry), sizeof entry);
  }
  send_message(connection, std::as_bytes(std::span(roll)), no_descriptors, safe::Deadline::after({}));

  Descriptors reply = no_descriptors;
  reply[reply_fd] = connection;
  for (const Member& member : asked) {
    if (question.kind != Note::asks_for_roll && member.fate == Fate::running) send(member.line, question, reply);
  }
}

Survey Roster::survey() {
  std::array ends{-1, -1};
  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
  answer(safe::ScopedFd(ends[1]).get(), {Note::asks_for_samples});
  return {safe::ScopedFd(ends[0]), safe::Deadline::after({})};
}

void Roster::release_terminations() {
  for (Connection& connection : connections_) {
    if (std::exchange(connection.termination, nullptr) == nullptr || !connection.fd) continue;
    shutdown(connection.fd.get(), SHUT_RDWR);
    take_end(connection);
  }
  terminations.clear();
}

}  // namespace rankstack::node
