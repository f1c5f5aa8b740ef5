#include "mca/base/signal_list.h"

#include <cstring>

#include "util/safe/strings.h"

namespace rankstack::mca {
namespace {

constexpr safe::SignalSet catchable =
    safe::SignalSet::all().without(safe::SignalSet::of({SIGKILL, SIGSTOP, safe::cancel_signal, safe::setuid_signal}));

int signal_named(std::string_view name) {
  safe::take_prefix(name, "sig");
  for (int signal = 1; signal <= safe::SignalSet::highest; ++signal) {
    const char* known = sigabbrev_np(signal);
    if (known != nullptr && safe::equals_in_any_case(name, known)) return signal;
  }
  return 0;
}

}  // namespace

std::optional<SignalList> parse_signal_list(std::string_view text, SignalNames names) {
  SignalList list;
  text = safe::trim(text);
  if (text.ends_with(',')) return std::nullopt;
  while (!text.empty()) {
    std::string_view item = safe::trim(safe::take_field(text, ","));
    const bool complains = item.find(':') != std::string_view::npos;
    const std::string_view name = safe::trim(safe::take_field(item, ":"));
    const int signal = safe::parse_number<int>(name).value_or(names == SignalNames::accepted ? signal_named(name) : 0);
    if (!catchable.contains(signal) || (complains && !safe::equals_in_any_case(safe::trim(item), "complain"))) {
      return std::nullopt;
    }
    list.signals.add(signal);
    if (complains) list.complain.add(signal);
  }
  return list;
}

safe::Text& operator<<(safe::Text& text, const SignalList& list) {
  std::string_view separator;
  for (int signal = 1; signal <= safe::SignalSet::highest; ++signal) {
    if (!list.signals.contains(signal)) continue;
    text << separator << signal << (list.complain.contains(signal) ? ":complain" : "");
    separator = ",";
  }
  return text;
}

}  // namespace rankstack::mca
