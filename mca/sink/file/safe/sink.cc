// Writes each report to BASE.VPID.PID and appends records to BASE-JOB.HOST.jsonl. The names are easy to guess
// and the folder may be shared, so a link or a file of another user that lies there is left alone.
#include "mca/sink/sink.h"

#include <sys/stat.h>

#include <cerrno>

#include "mca/sink/file/manifest.h"
#include "util/safe/io.h"

namespace rankstack::mca::sink_file {
namespace {

using safe::ScopedFd;
using safe::sys;

constexpr int owner_only = 0600;

// Sets `old_size` to what the file already holds.
ScopedFd open_own_file(const char* path, long& old_size) {
  // O_NONBLOCK, since opening a FIFO would wait for a reader.
  constexpr int flags = O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK;
  ScopedFd file = safe::open_file(path, flags | O_CREAT | O_EXCL, owner_only);
  if (file.error() == EEXIST) {
    file = safe::open_file(path, flags);
    struct stat status{};
    if (!file || sys(SYS_fstat, file.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1 ||
        status.st_uid != sys(SYS_geteuid)) {
      return ScopedFd(-EEXIST);
    }
    old_size = status.st_size;
  }
  sys(SYS_fchmod, file.get(), owner_only);  // whatever the umask
  return file;
}

enum class OldContents : uint8_t { replaced, kept };

int write_file(rankstack_delivery& delivery, std::string_view suffix, OldContents old_contents) {
  const std::string_view base = delivery.argument[0] != '\0' ? delivery.argument : "stacktrace";
  safe::Text path(delivery.destination);
  if (!base.starts_with('/')) path << delivery.folder << '/';
  path << base << suffix;
  if (path.overflowed()) return ENAMETOOLONG;

  long kept_size = 0;
  ScopedFd file = open_own_file(path.c_str(), kept_size);
  if (!file) return file.error();
  if (old_contents == OldContents::replaced && std::exchange(kept_size, 0) != 0) sys(SYS_ftruncate, file.get(), 0);

  int error = safe::write_all(file.get(), text_of(delivery));
  // No half of a report or of a line stays behind.
  if (error != 0) sys(SYS_ftruncate, file.get(), kept_size);
  if (error == 0) error = file.close();
  if (error != 0 && kept_size == 0) sys(SYS_unlinkat, AT_FDCWD, path.c_str(), 0);
  return error;
}

int write_report(const rankstack_host* /*host*/, rankstack_delivery* report) {
  safe::Message suffix;
  if (report->rank >= 0) suffix << '.' << report->rank;
  suffix << '.' << report->pid;
  return write_file(*report, suffix.view(), OldContents::replaced);
}

int write_record(const rankstack_host* /*host*/, rankstack_delivery* line) {
  return write_file(*line, safe::Message('-', line->job, '.', line->host, ".jsonl").view(), OldContents::kept);
}

constexpr rankstack_sink operations{RANKSTACK_SINK_TAKES_ARGUMENT, write_report, write_record};

}  // namespace

extern const rankstack_component agent_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &operations};

}  // namespace rankstack::mca::sink_file
