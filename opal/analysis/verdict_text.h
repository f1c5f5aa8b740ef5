// Says in words what became of a process, and of the job.
#pragma once

#include "opal/analysis/hang/job_hang.h"
#include "opal/analysis/job_view.h"

namespace rankstack::analysis {

inline constexpr std::string_view finished_state = "finished";

// Such as "called MPI_Abort with code 3" or "vanished (Killed)". The same for all processes that fared alike.
std::string describe_event(const record::Process& process);

// For a group. Empty for a process that was only a bystander.
std::string state_of(const record::Process& process, bool is_cause);

// For the group of the ranks that a hang's verdict names.
std::string state_in_hang(Hang::Kind kind);

std::string capitalized(std::string text);

// Its first words, such as "null pointer".
std::string_view kind_of_cause(std::string_view cause);

// `shown` has each process once, and the view is whole but for its verdict.
Verdict state_verdict(std::span<const Sighting> causes, const JobHang& hang, std::span<const Sighting> shown,
                      const JobView& view);

}  // namespace rankstack::analysis
