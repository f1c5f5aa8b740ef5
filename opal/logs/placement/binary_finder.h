// Finds the binaries that a log names, which may come from another folder or machine.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "util/dwarf/symbolizer.h"

namespace rankstack::logs {

struct Places {
  std::vector<std::string> programs;  // --exe
  std::vector<std::string> folders;   // --search
  std::string sysroot;
};

// By its name.
bool is_shared_library(std::string_view path);

class BinaryFinder {
 public:
  // Throws std::runtime_error if a program cannot be read.
  BinaryFinder(Places places, dwarf::SymbolizerOptions options);
  BinaryFinder(const BinaryFinder&) = delete;
  BinaryFinder& operator=(const BinaryFinder&) = delete;

  // Relative paths are tried from there too.
  void set_log_folder(std::filesystem::path folder);

  struct Found {
    std::vector<dwarf::Symbolizer*> binaries;  // the likeliest first
    std::vector<dwarf::Symbolizer*> renamed;   // programs of --exe that it may be, if the frames bear that out
    std::string problem;                       // if there are none
  };
  // With a build ID, only a binary that has it is found.
  const Found& find(const std::string& module, const std::string& build_id);
  // Those given by --exe, for frames that name no module.
  const std::vector<dwarf::Symbolizer*>& programs() const { return programs_; }

  std::vector<dwarf::Symbolizer*> opened() const;

 private:
  dwarf::Symbolizer* open(const std::string& path);
  std::vector<std::string> paths_for(const std::string& module);
  const std::multimap<std::string, std::string>& searched_files();
  std::string search_by_build_id(const std::string& build_id);
  dwarf::Symbolizer* find_by_build_id(const std::string& build_id);

  Places places_;
  dwarf::SymbolizerOptions options_;
  std::filesystem::path log_folder_;
  std::vector<dwarf::Symbolizer*> programs_;
  std::map<std::string, std::unique_ptr<dwarf::Symbolizer>> opened_;  // by real path, or by build ID
  std::map<std::pair<std::string, std::string>, Found> found_;
  std::optional<std::multimap<std::string, std::string>> searched_files_;  // paths by base name
  std::optional<std::map<std::string, std::string>> searched_build_ids_;
};

}  // namespace rankstack::logs
