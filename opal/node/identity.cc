#include "opal/node/identity.h"

#include <unistd.h>

#include <cstdlib>

#include "opal/node/safe/socket.h"
#include "util/safe/io.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::node {
namespace {

struct Launcher {
  const char* rank;
  const char* size;
  const char* local_size;
};

// The innermost launcher comes first: mpirun inside a Slurm job inherits Slurm's variables.
constexpr std::array launchers{
    Launcher{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    Launcher{"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    Launcher{"PMIX_RANK", "SLURM_STEP_NUM_TASKS", ""},
    Launcher{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ""},
};

constexpr auto own_variable = [](const char* name) -> std::string_view {
  const char* value = getenv(name);
  return value != nullptr ? value : "";
};

int count_in(std::string_view text) { return std::max(safe::parse_number<int>(text).value_or(-1), -1); }

void read_rank(Identity& identity, Variables variable) {
  for (const Launcher& launcher : launchers) {
    identity.rank = count_in(variable(launcher.rank));
    identity.size = count_in(variable(launcher.size));
    identity.local_size = count_in(variable(launcher.local_size));
    // A batch script has a SLURM_PROCID too, but is in no step.
    const bool is_batch_script = launcher.rank == launchers.back().rank && identity.size < 0;
    if (identity.rank >= 0 && !is_batch_script) return;
  }
  identity.rank = -1;
  identity.size = identity.local_size = 1;
}

// Hydra names no job, but its proxies on all nodes were given the same address of mpiexec.
void name_hydra_job(int proxy, safe::Text& job) {
  if (proxy == 0) return;
  std::array<char, 256> buffer;
  bool is_next = false;
  const safe::ScopedFd arguments = safe::open_file(safe::Message("/proc/", proxy, "/cmdline").c_str());
  safe::for_each_piece(arguments.get(), '\0', buffer, [&](std::string_view argument) {
    if (std::exchange(is_next, argument == "--control-port")) job << "hydra-" << argument;
  });
}

void name_job(const Identity& identity, Variables variable, int proxy, int parent, safe::Text& job) {
  if (identity.rank >= 0) {
    if (variable("OMPI_COMM_WORLD_RANK").empty()) name_hydra_job(proxy, job);
    if (job.view().empty()) job << variable("PMIX_NAMESPACE");
    if (job.view().empty() && !variable("SLURM_STEP_ID").empty()) {
      job << variable("SLURM_JOB_ID") << '.' << variable("SLURM_STEP_ID");
    }
  }
  // Under a launcher that names no job, the ranks of a node at least share their parent.
  if (job.view().empty()) job << (identity.rank >= 0 ? parent : identity.pid);
}

// The job and the host become part of a file name.
void keep_plain_characters(std::span<char> name) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyz0123456789._-@";
  for (char& letter : name.first(std::string_view(name.data()).size())) {
    if (plain.find(safe::to_lower(letter)) == std::string_view::npos) letter = '-';
  }
}

void read_folder(Identity& identity, Moment moment) {
  // Open MPI's mpirun sets PWD to where it starts the rank, and a shell in between keeps that true.
  const std::string_view started_in = own_variable("PWD");
  if (moment == Moment::later && !own_variable("OMPI_COMM_WORLD_RANK").empty() && started_in.starts_with('/')) {
    safe::Text(identity.folder) << started_in;
  } else if (getcwd(identity.folder.data(), identity.folder.size()) == nullptr) {
    safe::Text(identity.folder) << '.';
  }
}

// Not by setenv: bash has its own, which must not be called before main.
void replace_standing(std::string_view value) {
  static std::array<char, 256> entry;
  const safe::FixedText<32> start(standing_variable, '=');
  for (char** slot = environ; slot != nullptr && *slot != nullptr; ++slot) {
    if (!std::string_view(*slot).starts_with(start.view())) continue;
    safe::Text(entry) << start.view() << value;
    *slot = entry.data();
  }
}

}  // namespace

void read_job(Identity& identity, Variables variable, int proxy, int parent) {
  read_rank(identity, variable);
  safe::Text job(identity.job);
  name_job(identity, variable, proxy, parent, job);
  keep_plain_characters(identity.job);
}

void read_identity(Identity& identity, Moment moment) {
  identity.pid = getpid();
  identity.started_us = safe::time_of_day_us();
  identity.launcher_fd = count_in(own_variable("PMI_FD"));
  const int proxy_pid = identity.launcher_fd >= 0 ? peer_of(identity.launcher_fd).pid : 0;
  read_job(identity, own_variable, proxy_pid, getppid());
  identity.is_killed_at_once =
      own_variable("OMPI_COMM_WORLD_RANK").empty() || own_variable("OMPI_MCA_odls_base_sigkill_timeout") == "0";
  identity.proxy_pid = std::string_view(identity.job.data()).starts_with("hydra-") ? proxy_pid : 0;
  read_folder(identity, moment);

  std::array<char, sizeof identity.host> host{};
  gethostname(host.data(), host.size() - 1);
  std::string_view full_name = host.data();
  safe::Text(identity.host) << safe::take_field(full_name, ".");
  keep_plain_characters(identity.host);
}

void take_standing(Identity& identity, bool is_linked_to_mpi) {
  if (identity.rank < 0) return;
  const safe::Message rank(identity.rank, ':', identity.job.data());
  std::string_view word = own_variable(standing_variable);
  const int first_pid = count_in(safe::take_field(word, ":"));
  const bool first_has_mpi = safe::take_field(word, ":") == "1";

  // Hydra's job cannot be learnt by a child that has not inherited its socket, so only the rank is compared then.
  const bool is_same_rank = word == rank.view() ||
                            (!own_variable("PMI_FD").empty() && count_in(safe::take_field(word, ":")) == identity.rank);
  if (is_same_rank && first_pid != identity.pid) {
    identity.first_pid = first_pid;
    identity.standing = first_has_mpi ? Standing::child : Standing::open;
    if (first_has_mpi || !is_linked_to_mpi) return;
  }
  replace_standing(safe::Message(identity.pid, is_linked_to_mpi ? ":1:" : ":0:", rank.view()).view());
}

}  // namespace rankstack::node
