// A sample of a process that goes on running: its mappings, and the registers and stack of each thread, copied
// into files in memory. It can be unwound at leisure, even after the process has died.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "opal/node/safe/request.h"
#include "util/safe/io.h"
#include "util/safe/scoped_pages.h"

namespace rankstack::node {

// In order of worth.
enum class Sampled : uint8_t {
  void_entry,  // the thread moved while it was copied
  memory,      // no thread, but a stack that one has left for a signal handler, or a part of the books of MPI calls
  glance,      // what goes with those books
  missed,
  blocked,  // with only its stack pointer and program counter
  whole,
};

// In the file, each is followed by `stack_size` bytes.
struct SampledThread {
  ThreadState state;
  uint64_t stack_start;
  uint64_t stack_size;
  Sampled how;
};

// The name of the agent's own thread, which no report shows.
inline constexpr std::string_view attendant_name = "rankstack-agent";

// What /proc says of a thread, which is not disturbed by being asked.
struct ThreadStatus {
  std::array<char, 16> name{};
  char state = 'X';  // as in ps
  // How often it has left a processor, in each way.
  uint64_t sleeps = 0;
  uint64_t preemptions = 0;

  bool operator==(const ThreadStatus&) const = default;
  bool has_ended() const { return state == 'X' || state == 'Z'; }
};

// `tasks` is the folder /proc/PID/task.
ThreadStatus read_thread_status(int tasks, int thread);

class SampleWriter {
 public:
  // Of a stack's inner end. It bounds the time for which a running thread is stopped.
  static constexpr uint64_t most_stack = 2 << 20;
  static constexpr int own_memory = -1;

  // `memory` is /proc/PID/mem of another process, or own_memory.
  SampleWriter(int maps_copy, int threads, int memory) : maps_copy_(maps_copy), threads_(threads), memory_(memory) {}

  // Call this first.
  bool copy_mappings(int maps);

  // For a thread that is held still. In their own process, several threads may call it at once.
  void add_whole(const ThreadState& state);
  // Returns false if the thread runs, or ran meanwhile.
  bool add_if_blocked(int tasks, int thread);
  void add_missed(int tasks, int thread);
  // Bytes of this process, as `how`.
  void add_own(Sampled how, const void* start, size_t size);

 private:
  struct Extent {
    uint64_t start;
    uint64_t end;
  };

  bool add(SampledThread entry, safe::FunctionRef<bool()> has_kept_still);
  // 0 unless the stack that has been copied to `offset` is an alternate one.
  uint64_t find_interrupted_stack(const SampledThread& entry, uint64_t offset) const;
  bool copy(uint64_t address, uint64_t size, uint64_t offset) const;
  bool write(const void* bytes, uint64_t size, uint64_t offset) const;

  int maps_copy_;
  int threads_;
  int memory_;
  safe::ScopedPages pages_{(128 << 10) * sizeof(Extent)};
  safe::ScopedPages buffer_{memory_ == own_memory ? 0 : most_stack};
  std::span<Extent> writable_;
  std::atomic<uint64_t> size_ = 0;
  uint64_t most_size_ = 0;
};

// An empty file in memory.
safe::ScopedFd make_memory_file();

}  // namespace rankstack::node
