// The probe framework looks at what surrounds a failed process; its operations are struct rankstack_probe.
// This is the side that receives a probe's findings.
#pragma once

#include <rankstack/component.h>

#include "mca/record/record.h"

namespace rankstack::mca {

struct FindingsCollector : rankstack_findings {
  FindingsCollector()
      : rankstack_findings{
            [](rankstack_findings* self, const char* said) { of(self).lines.emplace_back(said); },
            [](rankstack_findings* self, const char* name, uint64_t value) { of(self).facts[name] = value; },
            [](rankstack_findings* self, const char* name, const char* value) { of(self).facts[name] = value; }} {}

  static record::Findings& of(rankstack_findings* self) { return static_cast<FindingsCollector*>(self)->findings; }

  record::Findings findings;
};

}  // namespace rankstack::mca
