#include "opal/reporter/end_job.h"

#include <fmt/format.h>

#include <csignal>

#include "opal/node/live_jobs.h"

namespace rankstack::reporter {
namespace {

using namespace std::chrono_literals;

bool is_of_open_mpi_4(std::string_view name) {
  return name == "orted" || name == "orterun" || name.starts_with("mpirun") || name.starts_with("mpiexec");
}

// It gives even dead ranks two seconds to end, node after node, in sleeps that any signal cuts short. And it may itself
// hang if a rank was in MPI_Finalize.
void hurry_open_mpi_4(int daemon, const safe::ScopedFd& folder, safe::Duration patience) {
  if (!is_of_open_mpi_4(process::state_in(folder.get()).name)) return;
  for (const auto end = safe::Deadline::after(patience); process::state_in(folder.get()).can_answer();
       safe::sleep_for(20ms)) {
    if (kill(daemon, end.passed() ? SIGKILL : SIGCHLD) != 0) return;
  }
}

}  // namespace

void end_job(node::Roster& roster, safe::Duration last_words) {
  roster.is_over = true;
  const auto for_each_rank = [&](const auto& visit) {
    for (node::Member& member : roster.members) {
      if (member.line >= 0 && member.outer_pid > 0) visit(member);
    }
  };
  for_each_rank([](const node::Member& member) { kill(member.outer_pid, SIGSTOP); });
  for (const auto end = safe::Deadline::after(last_words); !end.passed();) roster.listen(end);

  int daemon = 0;
  safe::ScopedFd daemon_folder;
  bool is_any_finalizing = false;
  for_each_rank([&](node::Member& member) {
    const int outermost = node::outermost_process_of(member.outer_pid);
    if (daemon == 0) {
      daemon = process::state_of(outermost).parent;
      daemon_folder = safe::open_file(fmt::format("/proc/{}", daemon).c_str(), O_PATH);
    }
    if (outermost != member.outer_pid) kill(outermost, SIGKILL);
    kill(member.outer_pid, SIGKILL);
    is_any_finalizing |= member.is_finalizing;
  });
  // A launcher waits for the end of each rank's streams.
  for (node::Member& member : roster.members) member.joined.attachments = {};
  const bool is_whole_job = std::ssize(roster.members) == roster.members.front().joined.request->identity.size;
  hurry_open_mpi_4(daemon, daemon_folder, is_any_finalizing && is_whole_job ? safe::Duration(1500ms) : 20s);
}

}  // namespace rankstack::reporter
