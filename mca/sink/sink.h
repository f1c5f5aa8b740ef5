// The sink framework puts reports somewhere; its operations are struct rankstack_sink. The built-in sinks are
// agent halves, so that a process whose reporter failed can still use them. There they get no host.
#pragma once

#include <rankstack/component.h>

#include <string_view>

#include "util/safe/text.h"

namespace rankstack::mca {

inline std::string_view text_of(const rankstack_delivery& delivery) { return {delivery.text, delivery.size}; }

// Ends the message that comes before a report on stderr.
inline constexpr const char* report_follows = "; the report follows here";

// Such as "cannot write /scratch/stacktrace.2.48211: No space left on device".
inline void describe_failure(const rankstack_delivery& delivery, std::string_view sink, int error, safe::Text& text) {
  text << "cannot write ";
  if (delivery.destination[0] != '\0') {
    text << delivery.destination;
  } else {
    text << "to " << sink;
  }
  text << ": " << safe::Error{error};
}

}  // namespace rankstack::mca
