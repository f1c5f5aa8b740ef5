// One process of a log: what its own lines say, and the record that comes of them.
#pragma once

#include "opal/logs/records/log_records.h"

namespace rankstack::logs {

struct Printed {
  std::vector<size_t> frames;
  std::optional<int> thread;
  std::string stopped;
};

// As far as the log has been read.
struct Speaker {
  record::Record record;  // its other processes are those that it speaks of
  record::Process process{.event = {.fate = record::Fate::running}};
  std::vector<Printed> stacks;
  std::vector<int> alike;
  std::optional<int> failed_thread;
  std::vector<const Remark*> findings;
  bool is_rankstack = false;
  bool is_in_report = false;
  size_t last_line = 0;
  int run = 0;

  bool has_event() const { return process.event.fate != record::Fate::running; }
};

// `time_us` stands for a place in the log.
record::Event timed(record::Event event, int64_t time_us);
void take_own(const Remark& remark, int64_t time_us, Speaker& speaker);

// Completes its record, which has no process if it has said nothing of any.
void finish(Speaker& speaker, const LogContents& contents, const Origin& origin);

}  // namespace rankstack::logs
