// A regular expression over bytes, with named groups. RE2 takes time linear in the line, whatever is in it.
#pragma once

#include <re2/re2.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace rankstack::logs {

class Pattern {
 public:
  explicit Pattern(const std::string& text) : expression_(text, RE2::Latin1) {}

  struct Groups {
    const Pattern* pattern;
    std::array<re2::StringPiece, 12> pieces;
    size_t start = 0;
    size_t end = 0;

    // Empty if there is no such group, or it took no part.
    std::string_view operator[](const char* name) const {
      for (const auto& [known, index] : pattern->expression_.NamedCapturingGroups()) {
        if (known == name) return {pieces[index].begin(), pieces[index].end()};
      }
      return {};
    }
  };

  // The leftmost match that starts at or after `from`.
  std::optional<Groups> find(std::string_view text, size_t from = 0) const {
    Groups groups{this, {}};
    const re2::StringPiece whole(text.begin(), text.size());
    if (!expression_.Match(whole, from, text.size(), RE2::UNANCHORED, groups.pieces.data(),
                           1 + expression_.NumberOfCapturingGroups())) {
      return std::nullopt;
    }
    groups.start = groups.pieces[0].begin() - whole.begin();
    groups.end = groups.start + groups.pieces[0].size();
    return groups;
  }

  std::string erase_from(std::string_view text) const {
    std::string result(text);
    RE2::GlobalReplace(&result, expression_, "");
    return result;
  }

 private:
  RE2 expression_;
};

}  // namespace rankstack::logs
