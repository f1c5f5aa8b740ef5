#include "opal/tools/program_file.h"

#include <elf.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "util/safe/io.h"
#include "util/safe/strings.h"

namespace rankstack::tools {
namespace {

std::string find_on_path(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* path = getenv("PATH");
  for (std::string_view folders = path != nullptr ? path : "/bin:/usr/bin"; !folders.empty();) {
    const auto candidate = std::filesystem::path(safe::take_field(folders, ":")) / name;
    if (access(candidate.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(candidate)) return candidate;
  }
  return {};
}

std::string privilege_gained(const std::string& path) {
  struct stat file{};
  struct statvfs mount{};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return {};
  std::string gain;
  if (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0) gain = "has file capabilities";
  if ((file.st_mode & S_ISGID) != 0 && file.st_gid != getgid()) gain = "is setgid";
  if ((file.st_mode & S_ISUID) != 0 && file.st_uid != getuid()) gain = "is setuid";
  const bool is_honoured = !gain.empty() && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 &&
                           statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_NOSUID) == 0;
  return is_honoured ? gain : "";
}

bool has_loader(int fd, const Elf64_Ehdr& header) {
  for (size_t index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr segment{};
    const auto offset = static_cast<off_t>(header.e_phoff + index * sizeof segment);
    if (pread(fd, &segment, sizeof segment, offset) != sizeof segment || segment.p_type == PT_INTERP) return true;
  }
  return false;
}

}  // namespace

std::string why_not_preloadable(const std::string& name) {
  const std::string path = find_on_path(name);
  if (access(path.c_str(), X_OK) != 0) return {};
  const safe::ScopedFd file = safe::open_file(path.c_str(), O_RDONLY | O_NONBLOCK);
  Elf64_Ehdr header{};
  // One that cannot be read may still be setuid; a script never is.
  if (!file) return privilege_gained(path);
  if (read(file.get(), &header, sizeof header) != sizeof header || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return {};
  }

  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != safe::cpu::elf_machine) {
    return "is built for another processor";
  }
  // The loader, run as a program, has no loader either.
  if (!has_loader(file.get(), header) && !safe::base_name(path).starts_with("ld-linux")) return "is statically linked";
  return privilege_gained(path);
}

}  // namespace rankstack::tools
