#include "opal/node/baseline.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <vector>

#include "opal/node/detached.h"
#include "opal/node/identity.h"
#include "opal/node/safe/courier.h"
#include "opal/node/safe/sample.h"
#include "opal/node/safe/socket.h"
#include "util/process/proc_files.h"
#include "util/safe/helper_process.h"

namespace rankstack::node {
namespace {

Address address_for(std::string_view job) { return {"baseline-" PACKAGE_VERSION, job}; }

void become_holder(int listener, const std::function<std::string()>& take, const std::string& reporter) {
  const int baseline = dup(make_memory_file().get());
  if (safe::write_all(baseline, take()) != 0) return;
  // With a rank's variables, it would be taken for a part of that rank.
  const char* libraries = getenv("LD_LIBRARY_PATH");
  const std::string variable = fmt::format("LD_LIBRARY_PATH={}", libraries != nullptr ? libraries : "");
  const std::array<const char*, 2> environment{variable.c_str(), nullptr};
  execle(reporter.c_str(), reporter.c_str(), hold_command, std::to_string(baseline).c_str(),
         std::to_string(dup(listener)).c_str(), nullptr, environment.data());
}

}  // namespace

void want_baseline(std::string_view job, const std::function<std::string()>& take, const std::string& reporter) {
  const Address address = address_for(job);
  const safe::ScopedFd listener = safe::adopts_orphans() ? safe::ScopedFd() : address.listen();
  // The holder learns this pid from the connection, even once that is closed.
  if (!address.connect() || !listener) return;
  // It may have the number of a standard stream that was closed, which the holder gives up.
  const safe::ScopedFd kept(fcntl(listener.get(), F_DUPFD_CLOEXEC, 3));
  run_detached(kept.get(), [&] { become_holder(kept.get(), take, reporter); });
}

void hold_baseline(safe::ScopedFd listener, safe::ScopedFd baseline) {
  Descriptors gift = no_descriptors;
  gift[reply_fd] = baseline.get();
  std::vector<pollfd> watched{{listener.get(), POLLIN, 0}};
  do {
    for (safe::ScopedFd asker; (asker = accept_same_user(listener.get())) || asker.error() == EACCES;) {
      const long process = asker ? safe::sys(SYS_pidfd_open, peer_of(asker.get()).pid, 0) : -1;
      if (process >= 0) watched.push_back({static_cast<int>(process), POLLIN, 0});
      if (asker) send(asker.get(), true, gift);
    }
    std::erase_if(watched, [&](const pollfd& each) {
      return each.fd != listener.get() && each.revents != 0 && safe::ScopedFd(each.fd);
    });
  } while (watched.size() > 1 && (poll(watched.data(), watched.size(), -1) > 0 || errno == EINTR));
}

std::string fetch_baseline(std::string_view job, safe::Deadline deadline) {
  safe::ScopedFd holder = address_for(job).connect();
  if (const char* inherited = getenv(baseline_variable); !holder && inherited != nullptr) {
    holder = address_for(inherited).connect();
  }
  bool body = false;
  Attachments gift;
  if (!holder || !safe::wait_readable(holder.get(), deadline)) return {};
  receive_message(holder.get(), std::as_writable_bytes(std::span(&body, 1)), gift);
  return process::read_text(fmt::format("/proc/self/fd/{}", gift[reply_fd].get()));
}

}  // namespace rankstack::node
