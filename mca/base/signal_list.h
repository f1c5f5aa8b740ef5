// The value of opal_signal: numbers separated by commas, each perhaps followed by ":complain".
#pragma once

#include <optional>
#include <string_view>

#include "util/safe/signals.h"
#include "util/safe/text.h"

namespace rankstack::mca {

struct SignalList {
  safe::SignalSet signals;
  safe::SignalSet complain;  // say so if the program has a handler of its own for one of these
};

enum class SignalNames { refused, accepted };

// Nothing if the list is bad, or holds a signal that cannot be caught.
std::optional<SignalList> parse_signal_list(std::string_view text, SignalNames names = SignalNames::refused);

// In the one form that stock Open MPI accepts.
safe::Text& operator<<(safe::Text& text, const SignalList& list);

}  // namespace rankstack::mca
