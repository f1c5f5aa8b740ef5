// Says in words who waits for whom. Each text starts in lower case, and ends with a full stop.
#pragma once

#include "opal/analysis/hang/hang.h"

namespace rankstack::analysis {

// Empty if there is no hang.
std::string describe_hang(const Hang& hang, const RankTable& ranks);

// For a report of the watchdog in which no rank is waiting any more.
std::string describe_passed_hang(const record::Alarm& alarm);

}  // namespace rankstack::analysis
