#include "opal/node/safe/courier.h"

#include <sys/resource.h>

#include <cerrno>

#include "opal/node/safe/socket.h"
#include "util/safe/dumpable.h"
#include "util/safe/helper_process.h"
#include "util/safe/io.h"
#include "util/safe/mappings.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::node {
namespace {

using namespace std::chrono_literals;
using safe::ScopedFd;
using safe::sys;

// Returns an errno value. The reporter lies below this library's folder, wherever the prefix was moved to.
int exec_reporter(const ReporterEnvironment& environment, const char* command, int request = -1, int listener = -1) {
  safe::Path library;
  safe::write_file_mapped_at(reinterpret_cast<uint64_t>(&exec_reporter), library);
  const safe::Path path(safe::folder_of(library.view()), '/', reporter_in_libdir);
  for (const int kept : {request, listener}) sys(SYS_fcntl, kept, F_SETFD, 0);
  for (const int resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_NPROC}) safe::raise_soft_limit(resource);
  const safe::FixedText<16> request_text(request);
  const safe::FixedText<16> listener_text(listener);
  const std::array<const char*, 5> arguments{path.c_str(), command, request_text.c_str(), listener_text.c_str(),
                                             nullptr};
  return static_cast<int>(-sys(SYS_execve, path.c_str(), arguments.data(), environment.variables.data()));
}

// The helper shares the process's memory, so it may open that with no leave to trace, and the descriptors stay
// good in the reporter.
Attachments open_attachments(const Errand& errand) {
  const safe::ScopedDumpable for_a_moment;
  return {safe::open_file("/proc/self/mem", O_RDWR),
          safe::open_file("/proc/self/maps"),
          safe::open_file("/proc/self/exe", O_PATH),
          safe::open_file(errand.task, O_PATH),
          ScopedFd(sys(SYS_fcntl, 1, F_DUPFD_CLOEXEC, 0)),
          ScopedFd(sys(SYS_fcntl, 2, F_DUPFD_CLOEXEC, 0)),
          ScopedFd(errand.other_threads_fd)};
}

// Returns 0 or an errno value.
int send_request(int connection, const Request& request, const Attachments& attachments) {
  for (const ScopedFd& needed : std::span(attachments).first(threads_fd)) {
    if (!needed) return needed.error();
  }
  return send(connection, request, descriptors_of(attachments), request.deadline.share(25, 1s));
}

// The request waits in a socket until the new program reads it. Returns an errno value.
int become_reporter(const Errand& errand, Attachments attachments, int listener) {
  std::array<int, 2> ends{};
  if (const long error = sys(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET, 0, ends.data())) return static_cast<int>(-error);
  if (const int error = send_request(ScopedFd(ends[0]).get(), errand.request, attachments)) return error;
  for (ScopedFd& sent : attachments) sent.close();
  return exec_reporter(errand.environment, serve_command, ends[1], listener);
}

struct Meeting {
  ScopedFd listener;  // if this rank is the first
  bool is_reported = false;
};

// Gives neither a listener nor a report if the name is held by another user, or its reporters keep failing.
Meeting meet_other_ranks(const Errand& errand, const Attachments& attachments) {
  const Request& request = errand.request;
  const Address address(safe::FixedText<24>(safe::Hex{errand.environment.settings_hash}).view(),
                        request.identity.job.data());

  // A reporter that is just ending lets go of a request without an answer.
  int tries_left = 3;
  for (auto patience = request.deadline.share(25, 1s); tries_left > 0 && !patience.passed(); safe::sleep_for(1ms)) {
    const ScopedFd socket = address.connect();
    if (socket.error() == EACCES) break;
    if (!socket) {
      if (ScopedFd listener = address.listen()) return {std::move(listener)};
      continue;
    }
    if (send_request(socket.get(), request, attachments) == 0) safe::wait_readable(socket.get(), request.deadline);
    if (request.answer->is_reported) return {.is_reported = true};
    patience = request.deadline.share(25, 1s);
    --tries_left;
  }
  return {};
}

// Otherwise a socket or the process's memory could become the reporter's standard error.
void fill_standard_descriptors() {
  ScopedFd filler;
  while ((filler = safe::open_file("/dev/null")) && filler.get() <= 2) sys(SYS_fcntl, filler.release(), F_SETFD, 0);
}

}  // namespace

void free_descriptors(int kept) {
  safe::raise_soft_limit(RLIMIT_NOFILE);
  if (kept != 0) sys(SYS_close, 0);
  safe::for_each_entry("/proc/self/fd", [&](std::string_view name) {
    const int fd = safe::parse_number<int>(name).value_or(0);
    if (fd > 2 && fd != kept) sys(SYS_close, fd);
  });
}

void keep_only(int kept) {
  free_descriptors(kept);
  for (const int stream : {1, 2}) sys(SYS_close, stream);
  fill_standard_descriptors();
}

void take_to_reporter(Errand& errand) {
  if (errand.stdout_fd != 1) sys(SYS_dup3, errand.stdout_fd, 1, 0);
  free_descriptors(errand.other_threads_fd);
  fill_standard_descriptors();
  Attachments attachments = open_attachments(errand);

  // A process that keeps its memory from its own user does not show it to a reporter that another started.
  const Request& request = errand.request;
  const bool may_share = request.purpose == Purpose::report && safe::is_dumpable() && request.identity.rank >= 0 &&
                         request.identity.local_size != 1 && !request.is_child;
  const Meeting meeting = may_share ? meet_other_ranks(errand, attachments) : Meeting();
  if (!meeting.is_reported) errand.error = become_reporter(errand, std::move(attachments), meeting.listener.get());
}

void exec_keeper(const ReporterEnvironment& environment, int listener) {
  const auto kept = static_cast<int>(sys(SYS_fcntl, listener, F_DUPFD, 3));
  // It has each rank's streams only for as long as that rank needs it.
  keep_only(kept);
  exec_reporter(environment, keep_command, -1, kept);
}

void exec_settings_check(const ReporterEnvironment& environment) {
  free_descriptors();
  fill_standard_descriptors();
  exec_reporter(environment, check_command);
}

}  // namespace rankstack::node
