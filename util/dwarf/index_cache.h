// The folder in which index files are kept, by build ID.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "util/safe/scoped_pages.h"

namespace rankstack::dwarf {

class IndexCache {
 public:
  // Keeps nothing.
  IndexCache() = default;
  // `choice` is a folder, "none", or empty for the user's own below the temporary folder.
  IndexCache(std::string_view choice, uint64_t most_bytes);

  bool is_on() const { return !folder_.empty(); }

  // Empty if there is no entry, or another user could have written it.
  safe::ScopedPages read(const std::string& build_id) const;
  // So that it is among the last to be dropped.
  void mark_as_used(const std::string& build_id) const;

  // Makes the folder. Throws std::runtime_error if it cannot, or if others can write there.
  void prepare() const;
  // Readers see the whole entry or none. The oldest are dropped to make room. Throws as prepare does.
  void write(const std::string& build_id, std::string_view contents) const;

 private:
  std::string path_for(const std::string& build_id) const;
  void shrink_to(uint64_t bytes) const;

  std::string folder_;
  uint64_t most_bytes_ = 0;
};

}  // namespace rankstack::dwarf
