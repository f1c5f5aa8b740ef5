#include "opal/logs/binary_finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_remembered = 1 << 16;

bool is_library(std::string_view name) { return name.find(".so") != std::string_view::npos; }

// Intel Fortran cuts a module's name to 17 characters.
bool is_named(std::string_view file, std::string_view name) {
  return name.size() == 17 ? file.starts_with(name) : file == name;
}

// Where the shell or the loader would have found a bare name.
std::vector<std::string> usual_folders(std::string_view name) {
  const char* path = getenv(is_library(name) ? "LD_LIBRARY_PATH" : "PATH");
  std::string folders = path != nullptr ? path : "";
  if (is_library(name)) folders += ":/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib";
  return dwarf::split_folders(folders);
}

}  // namespace

BinaryFinder::BinaryFinder(Places places, const dwarf::SymbolizerOptions& options)
    : places_(std::move(places)), options_(options) {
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
  // The program may have been renamed.
  for (const std::string& program : places_.programs) {
    if (!is_library(name) && !is_library(safe::base_name(program))) paths.push_back(program);
  }
  if (!paths.empty()) return paths;

  if (!places_.sysroot.empty()) paths.push_back(places_.sysroot + "/" + module);
  const auto& searched = searched_files();
  for (auto file = searched.lower_bound(name); file != searched.end() && is_named(file->first, name); ++file) {
    paths.push_back(file->second);
  }
  if (!module.starts_with('/')) paths.insert(paths.end(), {log_folder_ / module, module});
  if (module.starts_with('/') && places_.sysroot.empty()) paths.push_back(module);
  if (module == name) {
    for (const std::string& folder : usual_folders(name))
      paths.push_back(fmt::format("{}{}/{}", places_.sysroot, folder, name));
  }
  return paths;
}

dwarf::Symbolizer* BinaryFinder::find_by_build_id(const std::string& build_id) {
  for (dwarf::Symbolizer* program : programs_) {
    if (program->binary().build_id == build_id) return program;
  }
  if (!searched_build_ids_) {
    searched_build_ids_.emplace();
    for (const auto& [name, path] : searched_files()) {
      const auto file = dwarf::ElfFile::open(path);
      // Of a stripped binary and its debug file, the second is wanted.
      if (file && (dwarf::DebugInfo::is_in(*file) || !searched_build_ids_->contains(file->build_id()))) {
        (*searched_build_ids_)[file->build_id()] = path;
      }
    }
  }
  if (const auto file = searched_build_ids_->find(build_id); file != searched_build_ids_->end())
    return open(file->second);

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
      found.problem = fmt::format(
          "{} is another build than the log's, whose build ID is {}; name that one with --exe FILE or --search FOLDER",
          path, build_id);
    } else if (std::ranges::count(found.binaries, binary) == 0) {
      found.binaries.push_back(binary);
    }
  }
  if (!build_id.empty() && std::ranges::none_of(found.binaries, &dwarf::Symbolizer::has_debug_info)) {
    if (dwarf::Symbolizer* binary = find_by_build_id(build_id)) found.binaries.insert(found.binaries.begin(), binary);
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
