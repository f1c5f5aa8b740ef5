// `rankstack report`: gathers records, report files and logs, and shows the newest job among them.
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "mca/base/parameters.h"
#include "mca/record/privacy.h"
#include "opal/analysis/job.h"
#include "opal/analysis/job_view.h"
#include "opal/logs/filter.h"
#include "opal/logs/pattern.h"
#include "opal/logs/records/log_records.h"
#include "opal/tools/gpu_dump_file.h"
#include "opal/tools/log_setup.h"
#include "opal/tools/record_file.h"
#include "opal/tools/show_view.h"
#include "util/cuda/dump_file.h"
#include "util/process/parallel.h"
#include "util/safe/strings.h"

namespace rankstack::tools {
namespace {

namespace fs = std::filesystem;

struct Source {
  std::string path;
  bool was_named = true;  // by the user, and not found in a folder
  int64_t time_us = 0;
  // From the name of a BASE.VPID.PID or BASE.PID.
  std::optional<int> rank;
  std::optional<int> pid;

  RecordFile read;
  bool is_log = false;
  std::string log;  // of one that cannot be opened twice, as far as it has been read
  safe::ScopedFd pipe;
  bool has_failed = false;

  std::string name() const { return name_of_input(path); }
};

Source make_source(const std::string& path, bool was_named) {
  static const logs::Pattern report_name(R"(^.+?(?:\.(?P<rank>\d{1,7}))?\.(?P<pid>\d+)$)");
  Source source{.path = path, .was_named = was_named};
  const std::string_view name = safe::base_name(path);
  if (const auto found = report_name.find(name)) {
    source.rank = safe::parse_number<int>((*found)["rank"]);
    source.pid = safe::parse_number<int>((*found)["pid"]);
  }
  return source;
}

std::vector<Source> list_sources(const std::vector<std::string>& paths) {
  std::vector<Source> sources;
  for (const std::string& path : paths) {
    if (std::error_code told_later; path == "-" || !fs::is_directory(path, told_later)) {
      sources.push_back(make_source(path, true));
      continue;
    }
    std::set<fs::path> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      if (std::error_code gone; entry.is_regular_file(gone)) files.insert(entry.path().lexically_normal());
    }
    for (const fs::path& file : files) {
      Source source = make_source(file, false);
      if (source.pid || file.extension() == ".jsonl") sources.push_back(std::move(source));
    }
  }
  return sources;
}

uint64_t size_of(const std::vector<Source>& sources) {
  uint64_t total = 0;
  for (const Source& source : sources) total += size_of_input(source.path);
  return total;
}

// Reads it if it is a record or a GPU core dump, and otherwise only finds out whether it is a log.
void examine(Source& source) {
  safe::ScopedFd fd = open_input(source.path);
  struct stat status{};
  if (!fd || fstat(fd.get(), &status) != 0) {
    source.read.messages = {safe::Message("cannot read ", source.name(), ": ", safe::Error{fd.error()}).c_str()};
    source.has_failed = source.was_named;
    return;
  }
  source.time_us = status.st_mtim.tv_sec * std::micro::den + status.st_mtim.tv_nsec / 1000;
  Input input(fd.get(), source.name());
  const std::string_view start = input.read();
  if (source.was_named && cuda::starts_like_dump(start)) {
    source.read = read_gpu_dump_file(source.name(), fd.get(), start, input, source.time_us);
    source.has_failed = source.read.records.empty();
    return;
  }
  if (is_record_file(source.path, start)) {
    source.read = read_record_file(source.name(), start, input);
    return;
  }
  // A folder may hold cores and checkpoints with such names too.
  const bool is_report = safe::first(start, 200).find("] *** Process ") != std::string_view::npos;
  source.is_log = source.was_named || is_report;
  // So may a job's log, as job.12.345; a report has its own process in front of its lines.
  const bool has_its_pid =
      source.pid &&
      safe::first(start, start.find('\n')).find(fmt::format(":{:05}] ", *source.pid)) != std::string_view::npos;
  if (!has_its_pid && !safe::base_name(source.path).starts_with("stacktrace.")) source.rank = source.pid = std::nullopt;
  if (source.path == "-" || !S_ISREG(status.st_mode)) {
    source.log = start;
    source.pipe = std::move(fd);
  }
}

std::vector<record::Record> read_log(Source& source, const logs::Origin& origin, logs::BinaryFinder& finder,
                                     logs::Annotator& annotator) {
  const safe::ScopedFd fd = source.pipe ? std::move(source.pipe) : safe::open_file(source.path.c_str());
  Input input(fd.get(), source.name());
  finder.set_log_folder(fs::path(source.path).parent_path());
  logs::LogReader reader;
  logs::Filter filter(annotator, [&](std::string_view text) { reader.feed(text); });
  std::string_view chunk = source.log.empty() ? input.read() : source.log;
  warn_if_not_text(chunk, source.name());
  for (; !chunk.empty(); chunk = input.read()) filter.feed(chunk);
  filter.finish();

  std::vector<record::Record> records = logs::make_records(reader.finish(), origin);
  if (records.empty())
    print_message(source.name() +
                  " is not a record, and has no stack in it; after opal_stacktrace_output=file, name the job's folder");
  return records;
}

// Stock Open MPI's files name no job. Those of one job are written before its launcher has killed the ranks.
constexpr int64_t longest_teardown_us = 2'000'000;

void add_logs(const Assignments& assignments, const logs::Places& places, std::vector<Source>& sources,
              std::vector<record::Record>& records) {
  std::set<std::pair<std::optional<int>, int>> recorded_processes;
  std::set<std::pair<std::string, std::string>> recorded_nodes;
  std::erase_if(sources, [](const Source& source) { return !source.is_log; });
  if (sources.empty()) return;
  for (const record::Record& record : records) {
    if (record.is_snapshot) continue;
    recorded_nodes.emplace(record.job, record.host);
    for (const record::Process& process : record.processes) {
      if (process.event.is_own_failure()) recorded_processes.emplace(process.rank, process.pid);
    }
  }
  std::erase_if(sources, [&](const Source& source) {
    return source.pid && recorded_processes.contains({source.rank, *source.pid});
  });
  std::ranges::stable_sort(sources, {}, &Source::time_us);

  show_progress("reading logs", size_of(sources));
  logs::BinaryFinder finder(places, symbolizer_options(assignments, places));
  logs::Annotator annotator(finder);
  logs::Origin origin;
  for (Source& source : sources) {
    if (origin.job.empty() || (source.pid && source.time_us - origin.time_us > longest_teardown_us))
      origin.job = safe::base_name(source.name());
    std::tie(origin.time_us, origin.rank) = std::tie(source.time_us, source.rank);
    for (record::Record& record : read_log(source, origin, finder, annotator)) {
      if (!recorded_nodes.contains({record.job, record.host})) records.push_back(std::move(record));
    }
  }
}

std::string name_with_verdict(const analysis::Job& job) {
  return fmt::format("{} ({})", job[0].job, analysis::make_view(job).verdict.kind);
}

const analysis::Job& choose_job(const std::vector<analysis::Job>& jobs, const std::string& wanted) {
  const auto chosen = std::find_if(jobs.rbegin(), jobs.rend(),
                                   [&](const analysis::Job& job) { return wanted.empty() || job[0].job == wanted; });
  constexpr size_t most_named = 8;
  std::vector<std::string> others;
  for (auto job = jobs.rbegin(); job != jobs.rend() && others.size() <= most_named; ++job) {
    if (job != chosen) others.push_back(others.size() < most_named ? name_with_verdict(*job) : "...");
  }
  if (chosen == jobs.rend())
    throw std::runtime_error(fmt::format("there is no job {}, only {}", wanted, fmt::join(others, ", ")));
  if (wanted.empty() && !others.empty()) {
    print_message(
        fmt::format("this is the newest of {} jobs; --job chooses another: {}", jobs.size(), fmt::join(others, ", ")));
  }
  return *chosen;
}

}  // namespace

int report(const Assignments& assignments, const logs::Places& places, const std::vector<std::string>& paths,
           const ViewChoice& choice, const std::string& job) {
  std::vector<Source> sources = list_sources(paths.empty() ? std::vector<std::string>{"."} : paths);
  for (const Source& source : sources) {
    if (std::error_code absent; !choice.file.empty() && fs::equivalent(source.path, choice.file, absent)) {
      throw std::runtime_error(choice.file + " is one of the files to be read, so it is not written to");
    }
  }
  show_progress("reading records", size_of(sources));
  process::parallel_for(sources.size(), true, [&](size_t index) { examine(sources[index]); });

  const bool has_failed = std::ranges::any_of(sources, &Source::has_failed);
  const bool has_sources = !sources.empty() && sources[0].was_named;
  std::vector<record::Record> records;
  for (Source& source : sources) {
    for (const std::string& message : source.read.messages) print_message(message);
    std::ranges::move(source.read.records, std::back_inserter(records));
  }
  add_logs(assignments, places, sources, records);
  if (records.empty() && has_sources) return 1;
  if (records.empty()) {
    throw std::runtime_error(fmt::format(
        "{} has no record of a job. One is left by a job that fails with opal_stacktrace_output=file, unless it "
        "ends through MPI_Finalize; without that parameter, name the job's log",
        paths.empty() ? "this folder" : paths[0]));
  }
  show_progress("merging the ranks");
  // A view is made to be shown to others.
  const std::unique_ptr<mca::Settings> settings = read_settings(assignments, mca::stay_silent);
  const mca::Registry no_components;
  const std::string_view policy = mca::Parameters(*settings, no_components).text(mca::declared::values);
  for (record::Record& record : records) record::withhold_values(record, policy, record::Audience::anyone);
  show_view(choose_job(analysis::sort_into_jobs(std::move(records)), job), choice);
  return has_failed ? 1 : 0;
}

}  // namespace rankstack::tools
