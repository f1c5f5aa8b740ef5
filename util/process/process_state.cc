#include "util/process/process_state.h"

#include <fmt/format.h>

#include <vector>

#include "util/process/proc_files.h"
#include "util/safe/io.h"
#include "util/safe/strings.h"

namespace rankstack::process {
namespace {

safe::SignalSet signals_in(std::string_view status, std::string_view label) {
  std::string_view rest = safe::skip(status, status.find(label));
  safe::take_word(rest);
  return {safe::parse_number<uint64_t>(safe::take_word(rest), 16).value_or(0)};
}

}  // namespace

ProcessState state_in(int folder) {
  const std::string stat = read_text("stat", folder);
  const size_t name_start = stat.find('(') + 1;
  const size_t name_end = stat.rfind(')');
  if (name_end == std::string::npos) return {};
  // Numbered as in proc(5). The name may hold anything, so the count starts after it.
  std::vector<std::string_view> fields(3);
  for (std::string_view rest = safe::skip(stat, name_end + 1); !rest.empty();) fields.push_back(safe::take_word(rest));
  fields.resize(53);
  const auto number = [&](size_t field) { return safe::parse_number<int64_t>(fields[field]).value_or(0); };

  const std::string status = read_text("status", folder);
  constexpr int64_t exiting_flag = 4;
  const bool is_exiting = (number(9) & exiting_flag) != 0;
  ProcessState state{.exists = true,
                     .is_stopped = fields[3] == "T" || fields[3] == "t",
                     .parent = static_cast<int>(number(4)),
                     .pending = signals_in(status, "\nShdPnd:"),
                     .caught = signals_in(status, "\nSigCgt:"),
                     .resident = labelled_number(status, "VmRSS:").value_or(0),
                     .ticks = number(14) + number(15),
                     .name = stat.substr(name_start, name_end - name_start),
                     .stack_start = static_cast<uint64_t>(number(28)),
                     .environment_start = static_cast<uint64_t>(number(50)),
                     .environment_end = static_cast<uint64_t>(number(51))};
  // The main thread may have ended alone.
  const bool is_last_thread = number(20) <= 1;
  state.is_dying = (is_exiting && (is_last_thread || number(52) != 0)) || state.pending.contains(SIGKILL);
  if (is_exiting) state.wait_status = static_cast<int>(number(52));
  return state;
}

ProcessState state_of(int pid) { return state_in(safe::open_file(fmt::format("/proc/{}", pid).c_str(), O_PATH).get()); }

}  // namespace rankstack::process
