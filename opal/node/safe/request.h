// What a process sends to the reporter or the keeper, and what it gets back. These bytes never leave the node.
#pragma once

#include <array>
#include <cstdint>

#include "config.h"
#include "mca/backtrace/safe/stack_trace.h"
#include "mca/record/event.h"
#include "util/safe/cpu.h"
#include "util/safe/deadline.h"

namespace rankstack::node {

// Whether a process with a rank's variables is that rank.
enum class Standing : uint8_t {
  rank,
  child,
  open,  // it was started by a process that may be only a script, or may yet load MPI
};

// Who a process is. Numbers that are not known are -1.
struct Identity {
  int rank;
  int size;
  int local_size;          // the job's ranks on this node
  int pid;                 // of the process that read this; a forked child has another
  int first_pid;           // of the process above it that took itself for the rank
  int launcher_fd;         // Hydra's socket, whose end tells it that the rank has died
  int proxy_pid;           // of the process at its other end, or 0
  int64_t started_us;      // when this was read, since 1970
  uint64_t books;          // the address of its books of MPI calls, or 0
  bool is_killed_at_once;  // when another rank dies; most launchers send SIGTERM first, and wait
  Standing standing;
  std::array<char, 128> job;
  std::array<char, 72> host;
  std::array<char, 4096> folder;  // where the rank started
};

struct ThreadState {
  int id;  // 0 until the rest is filled in
  std::array<char, 16> name;
  safe::cpu::Registers registers;
};

// The other threads of a dying process, which fill this in as they stop.
struct StoppedThreads {
  static constexpr int capacity = 8192;
  int expected;
  int count;  // may pass the capacity
  std::array<ThreadState, capacity> threads;
};

// Where an exception was thrown: enough for the reporter to unwind a few frames, should it come to that.
struct ThrowSite {
  safe::cpu::Registers registers;  // only those that lead to the caller
  uint64_t word_count;
  std::array<uint64_t, 256> stack;
};

// The C++ exception for which std::terminate was called. These are addresses, or 0.
struct Exception {
  uint64_t type_name;  // mangled
  uint64_t what;
  uint64_t throw_site;
};

// The reporter writes this into the memory of the process that asked.
struct Answer {
  bool is_reported;
  int core_kept_by;    // if not 0, this process is to leave no core, since that one has the same stack
  int64_t dump_at_us;  // when those that keep a core all start on it
};

enum class Purpose : uint8_t {
  report,  // the event, for the sink
  stack,   // the held frames with their lines, for standard output
};

struct Request {
  // A job may outlive an upgrade of rankstack.
  std::array<char, 32> version{PACKAGE_VERSION};
  Purpose purpose = Purpose::report;
  Identity identity{};
  int pid = 0;
  bool is_child = false;
  record::Event event;
  ThreadState thread{};       // that is held; its id is 0 in a sample
  uint64_t context = 0;       // the address of a crash's ucontext_t
  safe::SignalSet blocked{};  // in the thread that aborts or exits
  std::array<char, 16> sender_name{};
  Exception exception{};
  // Found inside the process, by the component named.
  mca::StackTrace held_frames;
  std::array<char, 32> held_by{};
  bool held_broke_off = false;
  const StoppedThreads* stopped_threads = nullptr;
  Answer* answer = nullptr;
  safe::Deadline deadline = safe::Deadline::after({});
};

// What passes between the keeper and those who are connected to it, besides requests.
struct Note {
  enum Kind : uint8_t {
    // From a rank, on its lifeline.
    finalizes,
    finishes,  // also from one that has had a SIGTERM, once it is through MPI_Finalize
    has_sigterm,
    fails,        // it has a report of its own on the way, and is held until then
    is_reported,  // from now on, whatever happens to others may follow from that
    is_overdue,   // it has been in one MPI call for too long
    has_moved_on,
    // From a process that has had a SIGTERM.
    ends_well,
    ends_badly,
    // To the keeper, which answers with its roll.
    asks_for_roll,
    asks_for_samples,    // the keeper passes this on to each rank, with the connection
    asks_for_survivors,  // the same, but only the first to ask gets samples
  } kind;
  record::Fate fate = record::Fate::crash;  // of one that fails
  int only_pid = 0;                         // if not 0, a question is about this rank alone
  bool asks_to_rest = false;                // so that the reporter gets a processor, until it closes the connection
  safe::Duration waited{};                  // by one that is overdue
};

// The longest that a rank waits for its running threads, which may be short of a processor.
inline constexpr std::chrono::milliseconds sampling_time{1000};

inline constexpr std::chrono::milliseconds longest_rest{1000};

// Batch systems kill a job that has not ended this long after a SIGTERM, so one that still runs has outlived it.
inline constexpr std::chrono::minutes longest_grace{5};

// The descriptors that can travel with a message. In a sample, maps_fd is a copy, and threads_fd has the threads.
enum Attachment : uint8_t {
  memory_fd,
  maps_fd,
  program_fd,
  task_fd,
  stdout_fd,
  stderr_fd,
  threads_fd,
  attachment_count
};
inline constexpr Attachment reply_fd = memory_fd;  // with a Note

// The reporter's first argument.
inline constexpr const char* serve_command = "serve";  // then the descriptors of a request and of a listener
inline constexpr const char* keep_command = "keep";    // become the keeper; with a listener only
inline constexpr const char* hold_command = "hold";    // the descriptors of a baseline and of a listener
inline constexpr const char* check_command = "check";  // complain of bad settings

}  // namespace rankstack::node
