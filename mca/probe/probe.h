// The probe framework looks at what surrounds a job. A probe from outside has a struct rankstack_probe, and sees one
// failed process at a time; a built-in one has a Probe, and may see the whole node at once.
#pragma once

#include <rankstack/component.h>

#include "mca/host/subject.h"
#include "mca/record/record.h"
#include "util/safe/deadline.h"

namespace rankstack::mca {

enum class Occasion : uint8_t {
  job_begins,    // only the facts are kept, as the baseline; no device may be opened
  report,        // or a snapshot: say only what matters
  health_check,  // `rankstack probe`, which is itself the one member: say everything
};

// A process of the job on this node. One that has gone has a negative proc_fd, and no mappings.
struct Member {
  Subject subject;
  bool has_failed = false;
  std::vector<uint64_t> code;         // where the thread that failed is, innermost first
  int64_t started_us = 0;             // since 1970; 0 if unknown
  std::optional<uint64_t> address{};  // that faulted
  std::string cause{};                // of its failure, which a probe may know better
  record::Findings findings{};
};

struct Scene {
  Occasion occasion = Occasion::report;
  safe::Deadline deadline;
  std::vector<Member> members;
  record::Facts baseline;  // empty if none was taken
  record::Findings findings;
};

// Either kind of inspection may be null.
struct Probe : rankstack_probe {
  void (*inspect_node)(const rankstack_host* host, Scene& scene) = nullptr;
  // Whether there is anything here to compare with later. Every rank may ask as it starts, so it must not block.
  bool (*wants_baseline)() = nullptr;
};

struct FindingsCollector : rankstack_findings {
  explicit FindingsCollector(record::Findings& into)
      : rankstack_findings{
            [](rankstack_findings* self, const char* said) { of(self).say(said); },
            [](rankstack_findings* self, const char* name, uint64_t value) { of(self).facts[name] = value; },
            [](rankstack_findings* self, const char* name, const char* value) { of(self).facts[name] = value; },
            [](rankstack_findings* self, const char* said) { of(self).say(said, true); }},
        findings(into) {}

  static record::Findings& of(rankstack_findings* self) { return static_cast<FindingsCollector*>(self)->findings; }

  record::Findings& findings;
};

}  // namespace rankstack::mca
