// What a process sends to the reporter, and what it gets back. These bytes never leave the node.
#pragma once

#include <array>
#include <csignal>
#include <cstdint>

#include "config.h"
#include "mca/backtrace/safe/stack_trace.h"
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
  int local_size;  // the job's ranks on this node
  int pid;         // of the process that read this; a forked child has another
  int first_pid;   // of the process above it that took itself for the rank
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

// The reporter writes this into the memory of the process that asked.
struct Answer {
  bool is_reported;
  int core_kept_by;  // if not 0, this process is to leave no core, since that one has the same stack
  int reporter;
};

enum class Purpose : uint8_t {
  crash,  // a report, for the sink
  stack,  // the held frames with their lines, for standard output
};

struct Request {
  // A job may outlive an upgrade of rankstack.
  std::array<char, 32> version{PACKAGE_VERSION};
  Purpose purpose = Purpose::crash;
  Identity identity{};
  int pid = 0;
  bool is_child = false;
  siginfo_t signal{};
  ThreadState thread{};
  // Found inside the process, by the component named.
  mca::StackTrace held_frames;
  std::array<char, 32> held_by{};
  bool held_broke_off = false;
  const StoppedThreads* stopped_threads = nullptr;
  Answer* answer = nullptr;
  safe::Deadline deadline = safe::Deadline::after({});
};

// The descriptors that travel with a request, in this order.
enum Attachment : uint8_t { memory_fd, maps_fd, program_fd, task_fd, stdout_fd, stderr_fd, attachment_count };

// The reporter's first argument.
inline constexpr const char* serve_command = "serve";  // then the descriptors of a request and of a listener
inline constexpr const char* check_command = "check";  // complain of bad settings

}  // namespace rankstack::node
