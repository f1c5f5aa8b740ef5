#include "opal/logs/placement/binary_finder.h"

#include <fmt/format.h>
#include <linux/openat2.h>

#include <algorithm>
#include <stdexcept>

#include "util/safe/cpu.h"
#include "util/safe/io.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_remembered = 1 << 16;

// Intel Fortran cuts a module's name to 17 characters, and a library's file has a longer version than its soname.
bool is_named(std::string_view file, std::string_view name) {
  if (!file.starts_with(name)) return false;
  return file.size() == name.size() || name.size() == 17 ||
         (is_shared_library(name) && file.find_first_not_of(".0123456789", name.size()) == std::string_view::npos &&
          file[name.size()] == '.');
}

// Links with absolute targets stay inside the root.
std::string resolve_in_root(const std::string& root, const std::string& path) {
  const open_how how{.flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = RESOLVE_IN_ROOT};
  const safe::ScopedFd file(
      safe::sys(SYS_openat2, safe::open_file(root.c_str(), O_PATH).get(), path.c_str(), &how, sizeof how));
  std::error_code missing;
  return file.error() == ENOSYS ? root + "/" + path
                                : fs::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), missing).native();
}

std::string another_build(const std::string& path, const std::string& build_id) {
  return fmt::format(
      "{} is another build than the log's, whose build ID is {}; name that one with --exe FILE or --search FOLDER",
      path, build_id);
}

// Where the shell or the loader would have found a bare name.
std::vector<std::string> usual_folders(std::string_view name) {
  const char* path = getenv(is_shared_library(name) ? "LD_LIBRARY_PATH" : "PATH");
  std::string folders = path != nullptr ? path : "";
  if (is_shared_library(name))
    folders += ":/usr/lib/" + std::string(safe::cpu::multiarch_name) + ":/usr/lib64:/usr/lib";
  return dwarf::split_folders(folders);
}

}  // namespace

bool is_shared_library(std::string_view path) {
  const std::string_view name = safe::base_name(path);
  return name.ends_with(".so") || name.find(".so.") != std::string_view::npos;
}

BinaryFinder::BinaryFinder(Places places, dwarf::SymbolizerOptions options)
    : places_(std::move(places)), options_(std::move(options)) {
  options_.search.fetch = [this, last_resort = options_.search.fetch](const std::string& build_id) {
    const std::string path = search_by_build_id(build_id);
    const auto file = dwarf::ElfFile::open(path);
    return (file && dwarf::DebugInfo::is_in(*file)) || !last_resort ? path : last_resort(build_id);
  };
  for (const std::string& path : places_.programs) {
    programs_.push_back(open(path));
    if (programs_.back() == nullptr) throw std::runtime_error(dwarf::why_not_elf(path));
  }
}

void BinaryFinder::set_log_folder(fs::path folder) {
  log_folder_ = std::move(folder);
  found_.clear();
}

dwarf::Symbolizer* BinaryFinder::open(const std::string& path) {
  std::error_code missing;
  const std::string real = fs::canonical(path, missing);
  if (const auto known = opened_.find(real); known != opened_.end()) return known->second.get();
  auto file = dwarf::ElfFile::open(real);
  if (!file) return nullptr;
  std::string build_id = file->build_id();
  return (opened_[real] =
              std::make_unique<dwarf::Symbolizer>(dwarf::Binary{std::move(file), real, std::move(build_id)}, options_))
      .get();
}

const std::multimap<std::string, std::string>& BinaryFinder::searched_files() {
  if (searched_files_) return *searched_files_;
  searched_files_.emplace();
  for (const std::string& folder : places_.folders) {
    std::error_code error;
    fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
    for (std::error_code ignored; !error && entry != fs::end(entry); entry.increment(error)) {
      if (entry->is_regular_file(ignored)) searched_files_->emplace(entry->path().filename(), entry->path());
    }
  }
  return *searched_files_;
}

// What the user pointed to comes before what happens to be on this machine.
std::vector<std::string> BinaryFinder::paths_for(const std::string& module) {
  const std::string name(safe::base_name(module));
  std::vector<std::string> paths;
  for (const std::string& program : places_.programs) {
    if (is_named(safe::base_name(program), name)) paths.push_back(program);
  }
  if (!paths.empty()) return paths;

  if (!places_.sysroot.empty()) paths.push_back(resolve_in_root(places_.sysroot, module));
  const auto& searched = searched_files();
  for (auto file = searched.lower_bound(name); file != searched.end() && file->first.starts_with(name); ++file) {
    if (is_named(file->first, name)) paths.push_back(file->second);
  }
  if (!module.starts_with('/')) paths.insert(paths.end(), {log_folder_ / module, module});
  if (module.starts_with('/') && places_.sysroot.empty()) paths.push_back(module);
  if (module == name) {
    for (const std::string& folder : usual_folders(name)) {
      paths.push_back(fmt::format("{}{}/{}", places_.sysroot, folder, name));
    }
  }
  return paths;
}

// Empty if no file below the folders of --search has it.
std::string BinaryFinder::search_by_build_id(const std::string& build_id) {
  if (!searched_build_ids_) {
    std::map<std::string, std::string> paths;
    for (const auto& [name, path] : searched_files()) {
      const auto file = dwarf::ElfFile::open(path);
      // Of a stripped binary and its debug file, the second is wanted.
      if (file && (dwarf::DebugInfo::is_in(*file) || !paths.contains(file->build_id()))) paths[file->build_id()] = path;
    }
    searched_build_ids_ = std::move(paths);
  }
  const auto file = searched_build_ids_->find(build_id);
  return file != searched_build_ids_->end() ? file->second : "";
}

dwarf::Symbolizer* BinaryFinder::find_by_build_id(const std::string& build_id) {
  for (dwarf::Symbolizer* program : programs_) {
    if (program->binary().build_id == build_id) return program;
  }
  if (dwarf::Symbolizer* searched = open(search_by_build_id(build_id))) return searched;
  if (const auto known = opened_.find(build_id); known != opened_.end()) return known->second.get();
  auto debug_only = std::make_unique<dwarf::Symbolizer>(dwarf::Binary{{}, {}, build_id}, options_);
  return debug_only->has_debug_info() ? (opened_[build_id] = std::move(debug_only)).get() : nullptr;
}

const BinaryFinder::Found& BinaryFinder::find(const std::string& module, const std::string& build_id) {
  if (const auto known = found_.find({module, build_id}); known != found_.end()) return known->second;
  if (found_.size() == most_remembered) found_.clear();
  Found& found = found_[{module, build_id}];
  found.problem = "not found; name it with --exe FILE, --search FOLDER or --sysroot FOLDER";

  for (const std::string& path : paths_for(module)) {
    dwarf::Symbolizer* binary = open(path);
    std::error_code missing;
    if (binary == nullptr) {
      if (fs::is_regular_file(path, missing)) found.problem = dwarf::why_not_elf(path);
    } else if (!build_id.empty() && binary->binary().build_id != build_id) {
      found.problem = another_build(path, build_id);
    } else if (std::ranges::count(found.binaries, binary) == 0) {
      found.binaries.push_back(binary);
    }
  }
  if (!build_id.empty() && std::ranges::none_of(found.binaries, &dwarf::Symbolizer::has_debug_info)) {
    if (dwarf::Symbolizer* binary = find_by_build_id(build_id)) found.binaries.insert(found.binaries.begin(), binary);
  }
  for (dwarf::Symbolizer* program : programs_) {
    if (is_shared_library(module) || is_shared_library(program->binary().path) ||
        std::ranges::count(found.binaries, program) != 0) {
      continue;
    }
    if (build_id.empty()) {
      found.renamed.push_back(program);
    } else if (std::ranges::none_of(found.binaries, &dwarf::Symbolizer::has_debug_info)) {
      found = {.problem = another_build(program->binary().path, build_id)};
    }
  }
  return found;
}

std::vector<dwarf::Symbolizer*> BinaryFinder::opened() const {
  std::vector<dwarf::Symbolizer*> all;
  all.reserve(opened_.size());
  for (const auto& [key, binary] : opened_) all.push_back(binary.get());
  return all;
}

}  // namespace rankstack::logs
