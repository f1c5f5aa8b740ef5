// Decides from which of a job's records a hang is judged, and whether it is the first thing that went wrong.
#pragma once

#include "opal/analysis/hang/hang.h"

namespace rankstack::analysis {

struct JobHang {
  Hang hang;
  std::string summary;
  std::vector<Sighting> basis;  // one for each rank
  bool is_verdict = false;
  const record::Alarm* alarm = nullptr;  // the watchdog's last
};

// `causes` are the job's first failure, if it had one.
JobHang find_job_hang(std::span<const record::Record> records, std::span<const Sighting> causes);

}  // namespace rankstack::analysis
