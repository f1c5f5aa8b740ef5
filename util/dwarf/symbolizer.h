// Turns addresses in one binary into functions, files, lines and inlined callers: from its index if the cache has
// one, and else from its DWARF. Nothing is inflated before the first address is asked for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "util/dwarf/debug_files.h"
#include "util/dwarf/dwarf_frames.h"
#include "util/dwarf/index_cache.h"
#include "util/dwarf/index_file.h"
#include "util/dwarf/source_location.h"
#include "util/dwarf/symbol_table.h"

namespace rankstack::dwarf {

struct Binary {
  std::optional<ElfFile> file;  // without it, its debug file may still be found by the build ID
  std::string path;             // where it was installed
  std::string build_id;
};

struct SymbolizerOptions {
  DebugSearch search;
  IndexCache cache;
  Reach reach = Reach::lines;  // of the DWARF, if it is read
};

class Symbolizer {
 public:
  // The options must outlive this.
  Symbolizer(Binary binary, const SymbolizerOptions& options);

  const Binary& binary() const { return binary_; }
  bool has_debug_info() const { return debug_file() != nullptr; }
  const SymbolTable& symbols();

  // Does now what the first look-up would. Another thread may call symbols() meanwhile.
  void load();
  bool is_loaded() const { return is_loaded_; }

  // Addresses are as the linker saw them, and quickest in rising order. What the frames point to lives as long as this.
  std::vector<Frame> frames_at(std::span<const uint64_t> addresses);
  std::vector<SourceLocation> locate(std::span<const uint64_t> addresses);
  // With their symbols only, for which no debug information is read. The addresses must be in rising order.
  std::vector<SourceLocation> name(std::span<const uint64_t> addresses) const;

  // Without calls if there are none. An index does not have these, so the DWARF is then read after all.
  Scopes scopes_at(uint64_t address);
  // That has the debug information, or null.
  const ElfFile* debug_file() const;

  // Why debug information that exists could not be used, or not all of it; empty if it could.
  std::string problem() const;

  // Writes the index, if DWARF had to be read. Throws std::runtime_error if the cache cannot take it.
  void update_cache();

 private:
  std::string identity() const;
  void load_dwarf(Reach reach);
  std::vector<Frame> look_up(std::span<const uint64_t> addresses);

  Binary binary_;
  const SymbolizerOptions& options_;
  std::optional<ElfFile> separate_;
  std::optional<ElfFile> shared_part_;
  std::unique_ptr<SymbolTable> symbols_;
  std::unique_ptr<IndexFile> index_;
  std::unique_ptr<DwarfFrames> dwarf_;
  bool is_loaded_ = false;
  bool is_index_usable_ = true;  // a damaged one stays mapped, since earlier answers point into it
  std::string failure_;          // why there is no dwarf_
};

}  // namespace rankstack::dwarf
