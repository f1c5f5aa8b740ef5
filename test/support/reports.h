// Finds reports, and says what should be in them.
#pragma once

#include <string>

#include "test/support/sandbox.h"

namespace rankstack::test {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::MatchesRegex;
using testing::Not;
using testing::SizeIs;

// Such as "faults.cc:12", for the line of a test program that has the comment @mark.
std::string line_of(const std::string& source, const std::string& mark);

// Each "FILE:LINE" in the frames of a report that lies in `source`, innermost first.
Words lines_in(const std::string& report, const std::string& source);

size_t count(const std::string& text, const std::string& part);
size_t count_reports(const std::string& text);

// The names of the report files in a folder, sorted.
Words report_files(const fs::path& folder, const std::string& base = "stacktrace");

// The text of the one report file in the working folder. Fails the test unless there is exactly one, and whole.
std::string only_report(const Sandbox& sandbox);

}  // namespace rankstack::test
