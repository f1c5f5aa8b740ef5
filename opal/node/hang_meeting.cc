#include "opal/node/hang_meeting.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "util/process/proc_files.h"
#include "util/safe/strings.h"

namespace rankstack::node {
namespace {

using namespace std::chrono_literals;
using std::chrono::microseconds;

// A node has an empty file from when it joins, and its record there once it has been captured.
constexpr std::string_view node_prefix = "node.";
constexpr const char* time_name = "time";
constexpr const char* called_off_name = "called-off";

// The folder of a chair that was killed stays behind.
constexpr auto longest_meeting = 60s;

}  // namespace

// Each look is a request to a shared file system.
safe::Duration HangMeeting::interval_for(safe::Duration hang_timeout) {
  return std::clamp<safe::Duration>(hang_timeout / 16, 200ms, 30s);
}

HangMeeting::HangMeeting(const Identity& identity)
    : path_(fmt::format("{}/.rankstack-hang-{}", identity.folder.data(), identity.job.data())),
      own_name_(fmt::format("{}{}.{}", node_prefix, identity.host.data(), getpid())) {}

HangMeeting::~HangMeeting() { end(); }

bool HangMeeting::open() {
  // NFS believes that a name is absent until its folder is opened again.
  const safe::ScopedFd parent =
      safe::open_file(std::filesystem::path(path_).parent_path().c_str(), O_RDONLY | O_DIRECTORY);
  folder_ = safe::open_file(path_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  struct stat status{};
  if (!folder_ || fstat(folder_.get(), &status) != 0 || status.st_uid != geteuid()) return false;
  time_us_ = safe::parse_number<int64_t>(process::read_text(time_name, folder_.get())).value_or(0);
  if (status.st_mtime + longest_meeting.count() < time(nullptr) && time_left() < -longest_meeting) {
    is_chair_ = true;
    end();
  }
  return !!folder_;
}

std::optional<HangMeeting> HangMeeting::join(const Identity& identity) {
  HangMeeting meeting(identity);
  if (!meeting.open() || meeting.time_left() < -1s || meeting.time_left() > longest_meeting) return std::nullopt;
  meeting.hand_in({});
  return meeting;
}

std::optional<HangMeeting> HangMeeting::call(const Identity& identity, safe::Duration notice) {
  HangMeeting meeting(identity);
  if (mkdir(meeting.path_.c_str(), 0700) != 0 || !meeting.open()) return std::nullopt;
  meeting.is_chair_ = true;
  meeting.time_us_ = safe::time_of_day_us() + std::chrono::ceil<microseconds>(notice).count();
  meeting.write(time_name, std::to_string(meeting.time_us_));
  return meeting;
}

safe::Duration HangMeeting::time_left() const { return microseconds(time_us_ - safe::time_of_day_us()); }

void HangMeeting::write(const std::string& name, std::string_view text) const {
  const std::string draft = "draft." + own_name_;
  safe::ScopedFd file = safe::open_at(folder_.get(), draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  if (file && safe::write_all(file.get(), text) == 0 && file.close() == 0)
    renameat(folder_.get(), draft.c_str(), folder_.get(), name.c_str());
}

std::vector<std::string> HangMeeting::entries() const {
  return process::names_in(fmt::format("/proc/self/fd/{}", folder_.get()));
}

void HangMeeting::call_off() const { write(called_off_name, {}); }

bool HangMeeting::is_called_off() const { return !!safe::open_at(folder_.get(), called_off_name); }

void HangMeeting::hand_in(std::string_view record) const { write(own_name_, record); }

bool HangMeeting::is_complete() const {
  return std::ranges::none_of(entries(), [&](const std::string& name) {
    struct stat status{};
    return name.starts_with(node_prefix) && fstatat(folder_.get(), name.c_str(), &status, 0) == 0 &&
           status.st_size == 0;
  });
}

std::vector<std::string> HangMeeting::records_of_others() const {
  std::vector<std::string> records;
  for (const std::string& name : entries()) {
    if (name.starts_with(node_prefix) && name != own_name_) records.push_back(process::read_text(name, folder_.get()));
  }
  return records;
}

void HangMeeting::end() {
  // A late node may add a file meanwhile.
  for (int tries = 0; is_chair_ && folder_ && tries < 4; ++tries) {
    for (const std::string& name : entries()) unlinkat(folder_.get(), name.c_str(), 0);
    if (rmdir(path_.c_str()) == 0) break;
  }
  folder_.close();
}

bool HangMeeting::has_ended() const { return !safe::open_at(folder_.get(), time_name); }

}  // namespace rankstack::node
