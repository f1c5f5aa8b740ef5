#include "util/dwarf/index_cache.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <stdexcept>
#include <vector>

#include "util/safe/io.h"
#include "util/safe/strings.h"

namespace rankstack::dwarf {
namespace {

namespace fs = std::filesystem;

// Nothing without this in its name is ever removed from the folder.
constexpr std::string_view suffix = ".rankstack-index";

bool is_only_ours(const struct stat& status) { return status.st_uid == geteuid() && (status.st_mode & 022) == 0; }

[[noreturn]] void fail(const std::string& folder, std::string_view reason) {
  throw std::runtime_error(fmt::format("cannot keep an index in {}: {}; see opal_stacktrace_cache", folder, reason));
}

}  // namespace

IndexCache::IndexCache(std::string_view choice, uint64_t most_bytes) : folder_(choice), most_bytes_(most_bytes) {
  const char* temporary = getenv("TMPDIR");
  if (choice.empty()) {
    folder_ =
        fmt::format("{}/rankstack-{}", temporary != nullptr && *temporary != '\0' ? temporary : "/tmp", geteuid());
  }
  if (safe::equals_in_any_case(choice, "none")) folder_.clear();
}

std::string IndexCache::path_for(const std::string& build_id) const {
  return fmt::format("{}/{}{}", folder_, build_id, suffix);
}

safe::ScopedPages IndexCache::read(const std::string& build_id) const {
  if (!is_on()) return {};
  const safe::ScopedFd fd = safe::open_file(path_for(build_id).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  struct stat status{};
  if (!fd || fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode) || !is_only_ours(status)) return {};
  safe::ScopedPages image(status.st_size);
  return image.map_file(fd.get(), status.st_size) ? std::move(image) : safe::ScopedPages();
}

void IndexCache::mark_as_used(const std::string& build_id) const {
  utimensat(AT_FDCWD, path_for(build_id).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

void IndexCache::prepare() const {
  std::error_code ignored;
  fs::create_directories((fs::path(folder_) / "").parent_path().parent_path(), ignored);
  struct stat link{};
  struct stat status{};
  if ((mkdir(folder_.c_str(), 0700) != 0 && errno != EEXIST) || lstat(folder_.c_str(), &link) != 0 ||
      stat(folder_.c_str(), &status) != 0 || access(folder_.c_str(), W_OK) != 0) {
    fail(folder_, std::strerror(errno));
  }
  if (link.st_uid != geteuid() || !is_only_ours(status)) fail(folder_, "other users can write there");
}

void IndexCache::shrink_to(uint64_t bytes) const {
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> entries;
  std::error_code gone;  // other writers remove entries too
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, gone)) {
    if (entry.path().filename().native().find(suffix) == std::string::npos) continue;
    const uint64_t size = entry.file_size(gone);
    if (!gone) entries.emplace_back(entry.last_write_time(gone), size, entry.path());
  }
  std::ranges::sort(entries, std::greater());
  uint64_t total = 0;
  for (const auto& [time, size, path] : entries) {
    total += size;
    if (total > bytes) fs::remove(path, gone);
  }
}

void IndexCache::write(const std::string& build_id, std::string_view contents) const {
  if (contents.size() > most_bytes_) fail(folder_, "the index is larger than opal_stacktrace_cache_size");
  std::string temporary = path_for(build_id) + ".XXXXXX";
  safe::ScopedFd file(mkostemp(temporary.data(), O_CLOEXEC));
  int error = file ? safe::write_all(file.get(), contents) : errno;
  if (error == 0 && rename(temporary.c_str(), path_for(build_id).c_str()) != 0) error = errno;
  if (error != 0) unlink(temporary.c_str());
  // With ENOENT, another writer has dropped this one's file to make room.
  if (error != 0 && error != ENOENT) fail(folder_, std::strerror(error));
  shrink_to(most_bytes_);
}

}  // namespace rankstack::dwarf
