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

class BinaryFinder {
 public:
  // The options must outlive this. Throws std::runtime_error if a program cannot be read.
  BinaryFinder(Places places, const dwarf::SymbolizerOptions& options);

  // Relative paths are tried from there too.
  void set_log_folder(std::filesystem::path folder);

  struct Found {
    std::vector<dwarf::Symbolizer*> binaries;  // the likeliest first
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
  dwarf::Symbolizer* find_by_build_id(const std::string& build_id);

  Places places_;
  const dwarf::SymbolizerOptions& options_;
  std::filesystem::path log_folder_;
  std::vector<dwarf::Symbolizer*> programs_;
  std::map<std::string, std::unique_ptr<dwarf::Symbolizer>> opened_;  // by real path, or by build ID
  std::map<std::pair<std::string, std::string>, Found> found_;
  std::optional<std::multimap<std::string, std::string>> searched_files_;  // paths by base name
  std::optional<std::map<std::string, std::string>> searched_build_ids_;
};

}  // namespace rankstack::logs
