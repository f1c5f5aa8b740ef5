// The latest launches of a process, which the tracker writes and the reporter reads from outside.
#pragma once

#include <array>
#include <cstdint>

#include "util/safe/cpu.h"

namespace rankstack::mca::probe_cuda {

struct Launch {
  uint64_t number;    // from 1; 0 while it is being written
  uint64_t finished;  // equal to the number once a synchronisation has shown that it went well
  uint64_t context;
  uint64_t stream;
  uint64_t is_graph;
};

// Unwinding at the launch would cost many times as much as copying the stack.
struct LaunchSite {
  std::array<char, 1024> kernel;  // mangled
  safe::cpu::Registers registers;
  uint64_t stack_size;
  std::array<std::byte, 12 << 10> stack;
};

struct Launches {
  static constexpr size_t capacity = 32;
  static constexpr const char* symbol = "rankstack_cuda_launches_2";

  uint64_t count;
  // The latest that was overwritten before it was known to have finished. If there were several, its stream or
  // its context is 0 where they differed.
  Launch dropped;
  int32_t error;       // the first lasting one; no launch is kept until the program has recovered
  uint32_t was_reset;  // since that
  uint32_t is_following;
  std::array<char, 64> error_seen_by;
  std::array<Launch, capacity> ring;
  std::array<LaunchSite, capacity> sites;
};

}  // namespace rankstack::mca::probe_cuda
