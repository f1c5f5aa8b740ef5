#include "opal/node/shared_files.h"

#include <poll.h>
#include <sys/stat.h>

#include <cstdlib>

#include "mca/base/sources.h"
#include "opal/node/identity.h"
#include "opal/node/safe/socket.h"
#include "util/safe/hash.h"
#include "util/safe/strings.h"

namespace rankstack::node {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view field_end{"\0", 1};
constexpr int longest_pause_ms = 5000;

// Only ranks for which the same names mean the same files meet.
Address meeting_place(const Identity& identity, const char* override_file, std::string_view question) {
  uint64_t key = 0;
  const auto add = [&](std::string_view part) { key = safe::fnv1a_hash(part) ^ key * 31; };
  struct stat mounts{};
  stat("/proc/self/ns/mnt", &mounts);
  add(safe::FixedText<32>(mounts.st_ino).view());
  const char* home = getenv("HOME");
  for (const char* part : {identity.job.data(), identity.folder.data(), home != nullptr ? home : ""}) add(part);
  add(question);
  mca::for_each_parameter_file(override_file, [&](const char* path, mca::Source /*source*/) { add(path); });
  return {"files-" PACKAGE_VERSION, safe::FixedText<32>(safe::Hex{key}).view()};
}

// The first rank may have taken the name and not yet be listening.
safe::ScopedFd connect_soon(const Address& address) {
  const auto deadline = safe::Deadline::after(100ms);
  safe::ScopedFd connection;
  while ((connection = address.connect()).error() == ECONNREFUSED && !deadline.passed()) safe::sleep_for(1ms);
  return connection;
}

void pack(const mca::Settings& settings, safe::Text& message) {
  for (const mca::Setting& setting : settings.all()) {
    message << static_cast<char>(setting.source) << setting.name << field_end << setting.value << field_end;
  }
}

void unpack(std::string_view message, mca::Settings& settings) {
  while (!message.empty()) {
    const auto source = static_cast<mca::Source>(message[0]);
    message.remove_prefix(1);
    const std::string_view name = safe::take_field(message, field_end);
    settings.set({name, safe::take_field(message, field_end), source}, mca::stay_silent);
  }
}

}  // namespace

bool SharedFiles::ask_first_rank(int connection) {
  Attachments none;
  if (connection < 0 || !safe::wait_readable(connection, safe::Deadline::after(2s))) return false;
  size_ = std::max(receive_message(connection, std::as_writable_bytes(std::span(message_)), none), 0L);
  return size_ > 0;
}

std::string_view SharedFiles::read(const Identity& identity, mca::Settings& settings, mca::Complain complain,
                                   const char* override_file, const Question& question) {
  bool is_told = false;
  other_count_ = (identity.local_size > 0 ? identity.local_size : identity.size) - 1;
  if (other_count_ > 0) {
    const Address address = meeting_place(identity, override_file, question.text);
    safe::ScopedFd listener = address.listen();
    is_told = !listener && ask_first_rank(connect_soon(address).get());
    listener_ = listener ? listener.release() : -1;
    first_pid_ = identity.pid;
  }
  // The one that complains of a setting must know its file and line.
  const bool reads_itself = !is_told || speaks_for_job(identity);
  if (reads_itself) mca::read_files(settings, complain, override_file);
  if (!is_told) {
    safe::Text message(message_);
    question.look_up(message);
    pack(settings, message << field_end);
    size_ = message.view().size();
  }
  std::string_view rest(message_.data(), size_);
  const std::string_view answer = safe::take_field(rest, field_end);
  if (!reads_itself) unpack(rest, settings);
  return answer;
}

void SharedFiles::answer_others() const {
  // A later job may have the same name, and other files.
  const safe::ScopedFd first(safe::sys(SYS_pidfd_open, first_pid_, 0));
  std::array<pollfd, 2> watched{{{listener_, POLLIN | POLLRDHUP, 0}, {first.get(), POLLIN, 0}}};
  const auto is_asked = [&] {
    return poll(watched.data(), watched.size(), longest_pause_ms) == 1 && watched[0].revents == POLLIN;
  };
  for (int left = other_count_; left > 0 && first.error() != ESRCH && is_asked(); --left) {
    const safe::ScopedFd asker = accept_same_user(listener_);
    send_message(asker.get(), std::as_bytes(std::span(message_).first(size_)), no_descriptors,
                 safe::Deadline::after({}));
  }
  // A child that the rank has forked meanwhile holds it open.
  shutdown(listener_, SHUT_RDWR);
  while (accept_same_user(listener_)) continue;
}

}  // namespace rankstack::node
