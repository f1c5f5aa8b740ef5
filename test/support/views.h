// For tests of the job view, and of the jobs of endings.c.
#pragma once

#include "test/support/jobs.h"
#include "test/support/reports.h"

namespace rankstack::test {

// The JSON of a view, in few words.
struct View {
  std::string verdict;  // such as "crash 2"
  std::string summary;
  Words groups;  // such as "0-1,3: main endings.c:91 > MPI_Barrier"
  Words other_threads;
  std::string not_captured;
  Outcome outcome;
};

std::ostream& operator<<(std::ostream& stream, const View& view);

// Runs a command that takes --format, and fails the test unless it succeeds.
View view_from(Sandbox& sandbox, const Words& command = {"rankstack", "report"});

// Such as "main endings.c:91".
std::string step(const std::string& function, const std::string& source, const std::string& mark);

// Waits until all ranks have written ready.RANK, and gives their pids.
std::vector<int> ready_ranks(const Sandbox& sandbox, int count);

// The keepers that were started from this sandbox and still run.
std::vector<int> keepers_of(const Sandbox& sandbox);

// For a launcher that kills its ranks and does not wait for their streams to end.
void wait_for_keepers(const Sandbox& sandbox);

// Where the ranks of endings.c are that have nothing to do.
std::string in_barrier();

}  // namespace rankstack::test
