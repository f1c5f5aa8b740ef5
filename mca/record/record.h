// What one capture found on one node, as plain data. Every output is rendered from this; docs/record.md
// describes its form as JSON.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "mca/record/event.h"
#include "mca/record/findings.h"
#include "mca/record/mpi.h"
#include "mca/record/values.h"
#include "util/dwarf/source_location.h"

namespace rankstack::record {

inline constexpr int schema = 1;

struct Module {
  std::string path;
  std::string build_id;
  std::string problem;  // why it has no lines, if that is not simply a lack of debug information
};

// A frame of an interpreted language.
struct InterpretedFrame {
  dwarf::SourceFrame source;
  uint32_t left_out = 0;  // as of a native frame
  uint32_t cycle = 0;

  bool operator==(const InterpretedFrame&) const = default;
};

struct Frame {
  uint32_t depth = 0;
  std::optional<size_t> module;  // an index into Record::modules
  uint64_t offset = 0;           // from the module's load bias; without a module, the address itself
  bool is_exact = false;         // not a return address
  bool is_signal_return = false;
  bool is_after_gap = false;  // found without an unwind table, so frames before it may be missing
  uint32_t left_out = 0;      // how many frames after this one are not listed
  uint32_t cycle = 0;         // if not 0, those repeat this many frames, ending with this one
  dwarf::SourceLocation source;
  bool is_runtime = false;                    // of the program's language
  std::vector<InterpretedFrame> interpreted;  // that it runs, innermost first

  uint64_t lookup_offset() const { return is_exact ? offset : offset - 1; }
  bool operator==(const Frame&) const = default;
};

struct Stack {
  std::vector<Frame> frames;  // innermost first
  std::string unwinder;
  std::string stopped;  // why it ends before the thread's first function, if it is known to

  bool operator==(const Stack&) const = default;
};

// What a language component says of one frame.
struct Edit {
  enum class Kind : uint8_t { rename, add, fold } kind = Kind::rename;
  size_t frame = 0;
  dwarf::SourceFrame source;
};

struct Translation {
  std::vector<Edit> edits;
  std::vector<std::string> notes;
};

struct Thread {
  int id = 0;
  std::string name;
  size_t stack = 0;         // an index into Record::stacks
  std::string exception{};  // of a warp
};

struct Process {
  std::optional<int> rank;
  bool is_child = false;  // it was started by that rank, and is not the rank itself
  int pid = 0;
  int64_t started_us = 0;  // since 1970; 0 if unknown
  std::string program;
  Event event;
  std::string cause;
  std::string remark;           // what was last seen of a lost process, or why stacks are missing
  std::vector<Thread> threads;  // the one that failed comes first, or else the main one; none if it was not captured
  int uncaptured_threads = 0;
  std::map<size_t, uint64_t> load_biases;  // by index into Record::modules
  std::vector<ProbeResult> probes;
  std::optional<Mpi> mpi;  // if its calls were tracked
  // Of the thread that failed.
  std::vector<FrameValues> values;
  Excerpt excerpt;
  std::optional<size_t> thrown_from;  // the stack on which its uncaught exception was first thrown

  std::optional<int> own_rank() const { return is_child ? std::nullopt : rank; }
};

// The watchdog has asked for the capture.
struct Alarm {
  int timeout = 0;  // seconds
  bool ends_job = false;
  int64_t time_us = 0;
};

// A log has the calls and the verdict about them only in words.
struct Told {
  struct Call {
    std::vector<int> ranks;
    std::string function;
    std::string details;
    std::string place;
  };

  std::string kind;  // empty if there is no verdict
  std::vector<int> ranks;
  std::string summary;
  std::vector<int> cycle;
  std::vector<Call> calls;
};

struct Record {
  std::string job;
  std::optional<int> size;
  std::string host;
  int64_t time_us = 0;  // since 1970; a rank that failed was held until then
  bool is_snapshot = false;
  std::optional<Alarm> alarm;
  bool follows_alarm = false;  // a call that the watchdog has reported had still not returned
  Told told;
  bool is_gpu_dump = false;  // its one process stands for the GPU, and its threads for the warps that failed
  bool is_from_log = false;  // a process is then called running if the log says nothing else of it
  std::vector<Process> processes;
  std::vector<Stack> stacks;
  std::vector<Module> modules;
  std::vector<ProbeResult> probes;  // about the node
  std::vector<std::string> notes;   // what went wrong in rankstack itself
};

}  // namespace rankstack::record
