// The arguments of a call, by the letters of its row. Where the row is a constant, all of this folds away.
#pragma once

#include "opal/pmpi/library.h"

namespace rankstack::pmpi {

// By row and letter; -1 where the function has no such argument.
inline constexpr auto argument_places = [] {
  std::array<std::array<int8_t, 64>, functions.size()> places{};
  for (size_t row = 0; row < functions.size(); ++row) {
    for (int letter = 'A'; letter <= 'z'; ++letter) {
      places[row][letter - 'A'] = static_cast<int8_t>(functions[row].place_of(static_cast<char>(letter)));
    }
  }
  return places;
}();

struct Arguments {
  Id id;
  bool has_large_counts;
  Word* words;

  [[gnu::always_inline]] Kind kind() const { return function_of(id).kind; }
  [[gnu::always_inline]] int place_of(char letter) const {
    return argument_places[static_cast<size_t>(id)][letter - 'A'];
  }
  [[gnu::always_inline]] bool has(char letter) const { return place_of(letter) >= 0; }
  [[gnu::always_inline]] Word& operator[](char letter) const { return words[place_of(letter)]; }

  // The upper half of a word that holds an int is undefined.
  [[gnu::always_inline]] int integer(char letter) const { return static_cast<int>((*this)[letter]); }
  [[gnu::always_inline]] int64_t count(char letter) const {
    return has_large_counts ? static_cast<int64_t>((*this)[letter]) : integer(letter);
  }
  [[gnu::always_inline]] Word handle(char letter) const {
    return letter == 'f' ? (*this)[letter] : (*this)[letter] & abi.handle_mask;
  }
  [[gnu::always_inline]] int* integers(char letter) const { return reinterpret_cast<int*>((*this)[letter]); }

  // 0 for a null pointer, which is for MPI to refuse.
  [[gnu::always_inline]] Word handle_behind(char letter) const {
    const Word pointer = (*this)[letter];
    if (pointer == 0) return 0;
    return letter == 'F' ? *reinterpret_cast<const Word*>(pointer) : abi.handle_at(pointer);
  }
};

}  // namespace rankstack::pmpi
