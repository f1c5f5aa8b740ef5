// Any bytes as a log or a record. The filter must keep them, whatever the size of its chunks, and the job view must
// take them.
#include <cstdlib>

#include "mca/record/read_json.h"
#include "opal/analysis/job.h"
#include "opal/logs/filter.h"
#include "opal/logs/records/log_records.h"
#include "opal/render/view_formats.h"

using namespace rankstack;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT: libFuzzer's name
  static const dwarf::SymbolizerOptions options;
  // Paths in the log lead only to what lies below the working folder.
  static logs::BinaryFinder finder({.programs = {"traced"}, .folders = {}, .sysroot = "."}, options);
  const std::string log(reinterpret_cast<const char*>(data), size);
  const auto filtered = [&](size_t chunk) {
    std::string output;
    logs::Annotator annotator(finder);
    logs::Filter filter(annotator, [&](std::string_view text) { output += text; });
    for (size_t start = 0; start < size; start += chunk) filter.feed(std::string_view(log).substr(start, chunk));
    filter.finish();
    return output;
  };
  const std::string output = filtered(size);
  size_t kept = 0;
  for (const char letter : output) kept += kept < size && letter == log[kept] ? 1 : 0;
  if (kept != size || filtered(1 + size % 61) != output) std::abort();

  logs::LogReader reader;
  reader.feed(output);
  std::vector<record::Record> records = logs::make_records(reader.finish(), {});
  try {
    records.push_back(record::from_json_line(log));
  } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): most inputs are no record
  } catch (const record::NewerSchema&) {    // NOLINT(bugprone-empty-catch)
  }
  for (const analysis::Job& job : analysis::sort_into_jobs(std::move(records))) {
    const analysis::JobView view = analysis::make_view(job);
    for (const render::ViewFormat& format : render::view_formats) format.render(view);
  }
  return 0;
}
