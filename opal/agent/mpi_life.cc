#include "opal/agent/mpi_life.h"

#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "opal/agent/abort_hooks.h"
#include "opal/agent/attendant.h"
#include "opal/agent/interpose.h"
#include "opal/agent/safe/ask_reporter.h"
#include "opal/agent/safe/departure.h"
#include "opal/agent/safe/dispositions.h"
#include "opal/agent/safe/libc.h"
#include "opal/agent/safe/membership.h"
#include "opal/agent/safe/termination.h"
#include "opal/node/identity.h"
#include "opal/pmpi/safe/books.h"

namespace rankstack::agent {
namespace {

enum class Stage : uint8_t { before, initializing, inside, finalizing, after };

std::atomic<Stage> stage;
std::atomic<bool> has_gpu_failed;

bool is_watched() {
  return config.is_on && safe::process_id() == config.identity.pid && config.identity.standing != node::Standing::child;
}

bool advance(Stage from, Stage to) { return is_watched() && stage.compare_exchange_strong(from, to); }

void depart(const record::Event& event) {
  ucontext_t context;
  getcontext(&context);
  report_departure(event, context);
}

void note_exit(int status) {
  if (!is_watched()) return;
  status &= 0xff;
  // With no launcher and no other rank to object, a program that exits with 0 has done well.
  const bool is_alone = config.identity.size == 1 && status == 0;
  // The other ranks are then left waiting in MPI_Init.
  const bool fails_to_start =
      stage == Stage::before && status != 0 && config.identity.size > 1 && config.is_linked_to_mpi;
  if (((stage == Stage::initializing || stage == Stage::inside) && !is_alone) || fails_to_start) {
    return depart({.fate = record::Fate::exited, .status = status});
  }
  if (has_gpu_failed && status != 0)
    return depart({.fate = record::Fate::exited, .status = status, .is_after_gpu_failure = true});
  // A SIGTERM that is about to end the process must not be overtaken.
  wait_for_report(safe::Deadline::after(config.timeout));
  lifeline.tell({node::Note::finishes});
  settle_termination(status == 0 || !has_had_sigterm_within(node::longest_grace));
}

// MPI_Finalize may have been reached by a way round the agent, as through dlsym.
void note_last_exit_handler(int status, void* /*unused*/) {
  const auto ask =
      stage == Stage::inside ? reinterpret_cast<int (*)(int*)>(find_in_mpi("PMPI_Finalized", nullptr)) : nullptr;
  if (int is_finalized = 0; ask != nullptr && ask(&is_finalized) == 0 && is_finalized != 0) begin_leaving_mpi();
  note_exit(status);
}

// A handler that is added now runs after all others and after every destructor, any of which may call MPI_Finalize.
[[gnu::destructor]] void wait_for_last_exit_handler() {
  if (is_watched()) on_exit(note_last_exit_handler, nullptr);
}

}  // namespace

void enter_mpi() {
  if (!advance(Stage::before, Stage::initializing)) return;
  // Whatever started it was only a script.
  config.identity.standing = node::Standing::rank;
  hook_aborts();
  if (config.captures_peers) watch_termination();
  if (!config.captures_peers && (config.hang_timeout == safe::Duration() || config.identity.books == 0)) return;
  if (lifeline.open(request_about({.fate = record::Fate::running}), node::no_descriptors)) start_attendant();
}

void finish_entering_mpi() {
  if (!advance(Stage::initializing, Stage::inside)) return;
  hook_aborts();
  if (config.captures_peers) watch_termination();
}

void check_watchdog() {
  const bool is_tracking = pmpi::books != nullptr && pmpi::books->counts.is_open;
  if (!is_watched() || config.hang_timeout == safe::Duration() || is_tracking || !node::speaks_for_job(config.identity))
    return;
  const char* reason = "calls are tracked only under rankstack run, with Open MPI 4 or 5 or MPICH";
  if (!config.tracks_calls) reason = "opal_stacktrace_calls is false";
  safe::print_message(STDERR_FILENO,
                      safe::Message("opal_stacktrace_hang_timeout has no effect, since ", reason).view());
}

void begin_leaving_mpi() {
  if (advance(Stage::inside, Stage::finalizing)) lifeline.tell({node::Note::finalizes});
}

void leave_mpi() {
  if (!advance(Stage::finalizing, Stage::after)) return;
  stop_attendant();
  for (const Line* line : {&lifeline, &termination_line}) line->tell({node::Note::finishes});
  lifeline.close();
}

void note_abort(int code, bool is_fatal_error) {
  if (is_watched()) depart({.fate = record::Fate::abort, .status = code, .is_fatal_error = is_fatal_error});
}

// For the tracker of CUDA launches.
extern "C" [[gnu::visibility("default")]] void rankstack_note_gpu_failure(bool has_failed) {
  has_gpu_failed = has_failed;
}

void exit_now(int status) {
  note_exit(status);
  next.exit_now(status);
  __builtin_unreachable();
}

}  // namespace rankstack::agent
