// Reads back the values and the source lines of rankstack's own reports. They hold the program's text, which may look
// like anything else in a log.
#pragma once

#include <optional>
#include <string_view>

#include "mca/record/values.h"

namespace rankstack::logs {

// Whether it is a source line, a list of locals or a cause.
bool quotes_the_program(std::string_view line);

// From "a=1, b={x=2, y=3}"; nothing if the text is not of that form.
std::optional<std::vector<values::Variable>> parse_variables(std::string_view text);

// Takes the arguments out of "FUNCTION (a=1) at FILE:LINE".
std::vector<values::Variable> take_arguments(std::string& text);

}  // namespace rankstack::logs
