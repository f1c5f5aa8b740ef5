#include "opal/node/detached.h"

#include <sys/wait.h>
#include <unistd.h>

#include "opal/node/safe/courier.h"
#include "util/safe/signals.h"

namespace rankstack::node {
namespace {

// It must outlive ranks that are killed by their group, and keep no stream open that a launcher waits for.
[[noreturn]] void become_server(int listener, const std::function<void()>& serve) noexcept {
  safe::set_signal_mask(safe::SignalSet::all().without(safe::fault_signals));
  setsid();
  keep_only(listener);
  if (chdir("/") == 0) serve();
  _exit(0);
}

}  // namespace

void run_detached(int listener, const std::function<void()>& serve) {
  // A fork without SIGCHLD, which would stay pending for the program if it is blocked.
  const long child = safe::sys(SYS_clone, 0, 0, 0, 0, 0);
  if (child == 0) {
    if (fork() == 0) become_server(listener, serve);
    _exit(0);
  }
  if (child > 0) waitpid(static_cast<int>(child), nullptr, __WALL);
}

}  // namespace rankstack::node
