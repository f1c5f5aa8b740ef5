// What the user wrote for rankstack's parameters, and where, before anything is checked.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "mca/base/complain.h"

namespace rankstack::mca {

// A later one wins.
enum class Source : uint8_t { file, environment, command_line, override_file };

// Each view is followed by NUL.
struct Setting {
  std::string_view name;
  std::string_view value;
  Source source = Source::file;
  std::string_view file;
  int line = 0;
};

// Whether the name is for rankstack to read, be it a known parameter or a mistyped one.
bool is_our_name(std::string_view name);

class Settings {
 public:
  static constexpr size_t most_settings = 128;
  static constexpr size_t most_text = 32768;

  Settings() = default;
  Settings(const Settings&) = delete;
  Settings& operator=(const Settings&) = delete;

  // Copies the setting, unless its name is not ours or a stronger source has set it. The name is put in lower
  // case; the value loses the space around it, and "~/" stands for the home folder, as in Open MPI.
  void set(const Setting& setting, Complain complain);

  const Setting* find(std::string_view name) const;
  std::span<const Setting> all() const { return {settings_.data(), count_}; }

 private:
  std::span<char> keep(std::string_view text);

  std::array<Setting, most_settings> settings_;
  size_t count_ = 0;
  std::array<char, most_text> text_;
  size_t text_size_ = 0;
};

}  // namespace rankstack::mca
