// Real jobs that deadlock, and real jobs that only look as if they had. The second kind is then let go, and must
// finish.
#include <fmt/format.h>

#include "test/support/hung_jobs.h"

namespace rankstack::test {
namespace {

struct Pattern {
  const char* name;
  const char* verdict;
  const char* words;
  const char* call = "";  // in the JSON
};

constexpr std::array patterns{
    Pattern{"head_to_head", "deadlock 1,3",
            "Ranks 1 and 3 wait for each other; ranks 0 and 2 wait behind them in MPI_Barrier."},
    Pattern{"ring", "deadlock 0-3", "wait for each other", R"("cycle":[0,1,2,3])"},
    Pattern{"small_ring", "deadlock 0-3", "wait for each other", R"("bytes":131072)"},
    Pattern{"tags", "deadlock 1,3", "The tags differ: rank 3 sent tag 8 to rank 1, which waits for tag 7.",
            R"({"function":"MPI_Ssend","peer":1,"tag":8,"bytes":4,"communicator":"rows"})"},
    Pattern{"eager_tags", "deadlock 0-1", "rank 0 sent tag 0 to rank 1, which waits for tag 20"},
    Pattern{"exchange_tags", "deadlock 0-1", "rank 1 sent tag 0 to rank 0, which waits for tag 1"},
    Pattern{"fields", "deadlock 0-3", "wait for each other", R"("details":"for MPI_Irecv from 1, tag 2,)"},
    Pattern{"other_communicator", "deadlock 0-1", "The communicators differ"},
    Pattern{"skipped", "deadlock 0-3", "is MPI_Barrier for rank 2, but MPI_Allreduce for ranks 0-1,3",
            R"("collective":2)"},
    Pattern{"skipped_last", "deadlock 0-1,3", "wait in MPI_Barrier, but rank 2 is already in MPI_Finalize"},
    Pattern{"roots", "deadlock 0-3", "root 3 for rank 2, but root 2 for ranks 0-1,3", R"("root":3)"},
    Pattern{"sizes", "deadlock 0", "bytes for ranks 1-3"},
    Pattern{"split", "deadlock 2-3", "ranks 0 and 1 wait behind them",
            "from 2, tag 1, communicator from MPI_Comm_split (2 ranks)"},
    Pattern{"creation", "deadlock 0-1", "behind them in MPI_Comm_dup"},
    Pattern{"between_groups", "deadlock 1,3", "wait for each other"},
    Pattern{"wait_all", "deadlock 1,3", "ranks 0 and 2 wait behind them", R"("details":"for MPI_Irecv from 3, tag 2,)"},
    Pattern{"wait_any", "deadlock 0-2", "rank 3 waits behind them"},
    Pattern{"wait_collective", "deadlock 0-1", "behind them in MPI_Wait", "MPI_Ibarrier"},
    Pattern{"wildcard", "deadlock 0-3", "wait for each other", "from any rank, any tag"},
    Pattern{"finalized", "deadlock 1", "rank 2 is already in MPI_Finalize"},
    Pattern{"itself", "deadlock 2", "Rank 2 waits in MPI_Recv for itself."},
    Pattern{"fence", "deadlock 0-1", "behind them in MPI_Win_fence", R"(window \"grid\")"},
    Pattern{"lock", "deadlock 1,3", "wait for each other", "target 0, exclusive"},
    Pattern{"file", "deadlock 0-1", "behind them in MPI_File_set_size", R"(file \"field.dat\")"},
    Pattern{"threads_joined", "deadlock 1,3", "wait for each other"},

    Pattern{"slow", "stalled 2", "ranks 0-1,3 have waited for it in MPI_Barrier"},
    Pattern{"slow_before_finalize", "stalled 2", "for it in MPI_Finalize"},
    Pattern{"stopped", "stalled 2", "Rank 2 is stopped"},
    Pattern{"slow_wildcard", "stalled 2", "ranks 0-1,3 have waited"},
    Pattern{"slow_any", "stalled 2", "ranks 0-1,3 have waited"},
    Pattern{"slow_halo", "stalled 2", "ranks 0-1,3 have waited for it in MPI_Waitall"},
    Pattern{"polling", "stalled 2", "ranks 0-1,3 have waited for it in MPI_Iprobe or MPI_Test"},
    Pattern{"threads_slow", "waiting 0-3", "rank 1 has a thread that may yet send"},
    Pattern{"slow_collective", "waiting 0-3", "in MPI_Allreduce"},
    Pattern{"transfer", "waiting 0-3", "in MPI_Barrier or MPI_Recv"},
    Pattern{"slow_callback", "waiting 0-3", "in MPI_Finalize or MPI_Recv"},
};

using Case = std::tuple<Way, size_t>;

class HangPattern : public HungJobs, public testing::WithParamInterface<Case> {};

TEST_P(HangPattern, GetsItsVerdict) {
  const auto& [way, index] = GetParam();
  const Pattern& pattern = patterns[index];
  SKIP_WITHOUT(way.mpi);
  start(way, {build_hangs(way.mpi), pattern.name});
  const std::vector<int> pids = ready_ranks(sandbox, 4);
  const View view = settle_on(pattern.verdict, pattern.words);
  EXPECT_THAT(view.outcome.out, HasSubstr(pattern.call));
  if (view.verdict.starts_with("deadlock")) {
    for (const int pid : pids) kill(pid, SIGKILL);
    // Open MPI 4.1's mpirun may itself hang when a rank dies in MPI_Finalize.
    kill(job, SIGKILL);
    sandbox.wait(job);
  } else {
    let_go();
    kill(pids[2], SIGCONT);
    const Outcome outcome = sandbox.wait(job);
    EXPECT_EQ(outcome.exit_code(), 0) << outcome;
  }
}

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  for (size_t index = 0; index < patterns.size(); ++index) {
    cases.insert(cases.end(), {{run_4, index}, {run_mpich, index}});
    // Its binary interface is that of 4.1.
    if (index % 4 == 3) cases.emplace_back(both_5, index);
  }
  return cases;
}

INSTANTIATE_TEST_SUITE_P(, HangPattern, testing::ValuesIn(all_cases()), [](const testing::TestParamInfo<Case>& each) {
  return fmt::format("{}_{}", std::get<Way>(each.param).name(), patterns[std::get<size_t>(each.param)].name);
});

}  // namespace
}  // namespace rankstack::test
