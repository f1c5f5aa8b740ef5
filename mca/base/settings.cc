#include "mca/base/settings.h"

#include <algorithm>
#include <cstdlib>

#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::mca {
namespace {

void expand_home(std::string_view value, safe::Text& expanded) {
  const char* home = getenv("HOME");
  for (size_t index = 0; index < value.size(); ++index) {
    const bool starts_path = index == 0 || value[index - 1] == ':';
    if (home != nullptr && starts_path && safe::skip(value, index).starts_with("~/")) {
      expanded << home;
    } else {
      expanded << value[index];
    }
  }
}

}  // namespace

bool is_our_name(std::string_view name) {
  return safe::equals_in_any_case(name, "opal_signal") || safe::equals_in_any_case(name, "opal_abort_delay") ||
         safe::take_prefix(name, "opal_stacktrace");
}

void Settings::set(const Setting& setting, Complain complain) {
  if (!is_our_name(setting.name)) return;
  const Setting* known = find(setting.name);
  if (known != nullptr && known->source > setting.source) return;

  safe::Path value;
  expand_home(safe::trim(setting.value), value);
  if (value.overflowed()) {
    complain(
        safe::Message("ignoring ", setting.name, ": its value is longer than ", value.view().size(), " bytes").view());
    return;
  }
  const size_t needed = setting.name.size() + value.view().size() + setting.file.size() + 3;
  if (needed > most_text - text_size_ || (known == nullptr && count_ == most_settings)) {
    complain(safe::Message("ignoring ", setting.name, ": there are more than ", most_settings, " settings or ",
                           most_text, " bytes of them")
                 .view());
    return;
  }

  const auto view = [](std::span<char> text) { return std::string_view(text.data(), text.size()); };
  const std::span<char> name = keep(setting.name);
  std::ranges::transform(name, name.begin(), safe::to_lower);
  settings_[known != nullptr ? known - settings_.data() : count_++] = {
      view(name), view(keep(value.view())), setting.source, view(keep(setting.file)), setting.line};
}

const Setting* Settings::find(std::string_view name) const {
  for (const Setting& setting : all()) {
    if (safe::equals_in_any_case(setting.name, name)) return &setting;
  }
  return nullptr;
}

std::span<char> Settings::keep(std::string_view text) {
  const std::span kept(&text_[text_size_], text.size());
  *std::ranges::copy(text, kept.data()).out = '\0';
  text_size_ += text.size() + 1;
  return kept;
}

}  // namespace rankstack::mca
