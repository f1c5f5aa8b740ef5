#include "opal/logs/records/remarks.h"

#include <re2/set.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "mca/record/read_json.h"
#include "opal/logs/frames/value_lines.h"
#include "opal/logs/pattern.h"
#include "util/process/number_ranges.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

using record::Fate;
using enum Remark::Kind;

struct Wording {
  Remark::Kind kind;
  // Its groups are named for the members of Remark. "signal" is a number or a name, and decides the fate if none is
  // given.
  const char* pattern;
  std::optional<Fate> fate = std::nullopt;
  bool is_fatal_error = false;
  const char* text = nullptr;  // in place of a group of that name
};

#define RANKS R"((?:Ranks? (?P<ranks>\d[\d,-]*)|Process (?P<pid>\d+)))"
#define WITH_SIGNAL R"((?: \(signal (?P<signal>\d+), [^)]*\))?)"
#define TAIL R"((?P<consequence>, as a consequence)?(?P<whole_node>, unless [^:;]*)?(?P<text>[:;] .*)?$)"

// The first that matches counts.
constexpr std::array wordings{
    // rankstack on the source and on MPI calls; first, since these have text that the user has chosen
    Wording{faulting_source, R"(  > +(?P<size>\d+) \| (?P<text>.*))"},
    Wording{source, R"(    +(?P<size>\d+) \|(?: (?P<text>.*)|$))"},
    Wording{hang, R"((?:Deadlock|Stalled|Waiting): (?P<text>(?:a rank|\d+ ranks|ranks? \d).+))"},
    Wording{hang_ranks, R"(Verdict: (?P<text>deadlock|stalled|waiting)(?: of ranks? (?P<ranks>\d[\d,-]*))?$)"},
    Wording{cycle, R"(Cycle: (?P<text>\d+(?: -> \d+)+)$)"},
    Wording{call, R"(  ranks? (?P<ranks>\d[\d,-]*)  +(?P<text>MPI_\w+.*))"},
    // rankstack, and Open MPI
    Wording{cause, R"(Cause: (?P<text>.+))"},
    Wording{ending, R"(Ending: (?P<text>the program's own handler .+))"},
    Wording{event, R"(Signal: [^(]*\((?P<signal>\d+)\)$)"},
    Wording{event, R"(Abort: MPI_Abort, error code (?P<status>-?\d+)$)", Fate::abort},
    Wording{event, R"(Abort: a fatal MPI error, error code (?P<status>-?\d+)$)", Fate::abort, true},
    Wording{event, R"(Exit status: (?P<status>\d+)(?P<gpu>, after its GPU had failed)?$)", Fate::exited},
    Wording{identity, R"(Rank: (?P<child>none \(a child of rank )?(?P<ranks>\d+)(?: of (?P<size>\d+))?\)?, thread )"},
    Wording{identity, R"(Job: (?P<job>[\w.@-]+)(?:, of size (?P<size>\d+))?$)"},
    Wording{stack_stops, R"(The stack stops here: (?P<text>.+))"},
    Wording{alike, RANKS " on this node failed with this stack"},
    Wording{whereabouts, RANKS " on this node: (?P<text>.+)"},
    Wording{fates, RANKS ": terminated" WITH_SIGNAL TAIL, Fate::terminated},
    Wording{fates, RANKS ": vanished" WITH_SIGNAL TAIL, Fate::lost},
    Wording{fates, RANKS R"(: exited(?: with status (?P<status>\d+))? without MPI_Finalize)" TAIL, Fate::exited},
    Wording{fates, RANKS R"(: hit a fatal MPI error with code (?P<status>-?\d+))" TAIL, Fate::abort, true},
    Wording{alarm, R"(Watchdog: a rank has been in one MPI call for (?P<size>\d+) s; (?P<text>.+))"},
    Wording{
        heading,
        R"(\*\*\* (?:Summary of this node|Process (?:received signal|aborted the job|exited (?:without MPI_Finalize|with an error))) \*\*\*)"},
    Wording{footer, R"(\*\*\* End of (?:error message|summary) \*\*\*)"},
    Wording{follows_alarm, "Watchdog: the call that was reported has not returned"},
    // Launchers, and MPI itself
    Wording{
        end_of_job,
        R"(noticed that process rank (?P<ranks>\d+) with PID \d+ on node (?P<host>[\w-]+)\S* exited on(?: signal (?P<signal>\d+))?)"},
    Wording{
        launchers,
        R"(srun: error: (?P<host>[\w-]+): tasks? (?P<ranks>\d[\d,-]*): (?P<signal>Segmentation fault|Aborted|Floating point exception|Bus error|Illegal instruction))"},
    Wording{launchers, R"(MPI_ABORT was invoked on rank (?P<ranks>\d+) in communicator MPI_COMM_WORLD)", Fate::abort},
    Wording{launchers, R"(Abort\((?P<status>-?\d+)\) on node (?P<ranks>\d+).*: application called MPI_Abort)",
            Fate::abort},
    Wording{launchers, R"(Abort\((?P<status>-?\d+)\) on node (?P<ranks>\d+))", Fate::abort, true},
    // PETSc calls MPI_Abort after this line, and mpirun may lose its own message about that.
    Wording{launchers, R"(\[(?P<ranks>\d+)\]PETSC ERROR: -+End of Error Message)", Fate::abort, false,
            "the stack is where PETSc raised its error, and the abort came later"},
    Wording{time_limit, "The user-provided time limit for job execution has been reached", Fate::terminated},
    Wording{owner, R"(STACK TRACE FOR PROC \S*,(?P<ranks>\d+)\](?: \((?P<host>[\w-]+)\S*, PID (?P<pid>\d+)\))?)"},
    Wording{owner, R"(ATP Stack walkback for Rank (?P<ranks>\d+) starting)"},
    // Other handlers
    Wording{thread, R"(Thread (?P<thread>\d+) \(.*:$)"},
    Wording{event,
            R"((?:Thread (?P<thread>\d+) .*|Program )(?:received|terminated with) signal (?P<signal>SIG[A-Z]+))"},
    Wording{event,
            R"((?:Caught (?:error: .* \()?signal(?: number)?|Process died with signal|Fatal signal) (?P<signal>\d+))"},
    Wording{event, R"(Caught signal \((?P<signal>[A-Z][a-z ]+)\))"},
    Wording{event, R"((?:\*\*\* |forrtl: .*?)(?P<signal>SIG[A-Z]+))"},
    Wording{event, R"(ERROR: (?:Address|Thread|Memory|UndefinedBehavior)Sanitizer: (?P<signal>SEGV|FPE|BUS|ABRT|ILL)?)",
            Fate::crash},
    Wording{event, R"(\S+\.chpl:\d+: error: )", Fate::exited},
    Wording{
        event,
        R"(forrtl: (?:severe|error) \(|Assertion failed in file |terminate called after |: segfault at |traps: .* ip:)",
        Fate::crash},
    // A probe may have any name, so this counts only between a heading and its footer.
    Wording{
        finding,
        R"(\] (?P<probe>[a-z][a-z0-9_]*): (?P<text>.+?)(?: \(ranks? (?P<ranks>\d[\d,-]*)\))?(?P<fault> \[fault\])?$)"},
};

std::vector<int> parse_ranks(std::string_view text, Remark::Kind kind) {
  // Most such lines are about one node.
  const size_t most = kind == hang_ranks || kind == call ? 1 << 20 : 4096;
  return process::parse_ranges(text, record::most_ranks, most);
}

int parse_signal(std::string_view text) {
  if (const auto number = safe::parse_number<int>(text)) return *number;
  for (int signal = 1; signal < 32 && !text.empty(); ++signal) {
    if (text == safe::describe_signal(signal) || text.substr(text.starts_with("SIG") ? 3 : 0) == sigabbrev_np(signal))
      return signal;
  }
  return 0;
}

std::optional<Fate> fate_by_signal(int signal) {
  if (signal == 0 || signal == SIGINT) return std::nullopt;
  if (signal == SIGKILL) return Fate::lost;
  return signal == SIGTERM ? Fate::terminated : Fate::crash;
}

// One pass over a line finds the wordings that it has.
struct Matcher {
  Matcher() {
    for (const Wording& wording : wordings) {
      set.Add(wording.pattern, nullptr);
      patterns.emplace_back(wording.pattern);
    }
    set.Compile();
  }

  RE2::Set set{RE2::Latin1, RE2::UNANCHORED};
  std::deque<Pattern> patterns;
};

}  // namespace

std::optional<Remark> read_remark(std::string_view line) {
  static const Matcher matcher;
  std::vector<int> matches;
  if (!matcher.set.Match({line.begin(), line.size()}, &matches)) return std::nullopt;
  // Other output may have such columns too.
  std::erase_if(matches, [&](int each) {
    return (wordings[each].kind == source || wordings[each].kind == faulting_source) && !quotes_the_program(line);
  });
  if (matches.empty()) return std::nullopt;
  // The one that starts first is the line's own, and any other is in the text that it quotes.
  const int index = quotes_the_program(line) ? std::ranges::min(matches, {},
                                                                [&](int each) {
                                                                  const auto found = matcher.patterns[each].find(line);
                                                                  return found ? found->start : SIZE_MAX;
                                                                })
                                             : std::ranges::min(matches);
  const Wording& wording = wordings[index];
  const auto found = matcher.patterns[index].find(line);
  if (!found) return std::nullopt;

  const auto number = [&](const char* name) { return safe::parse_number<int>((*found)[name]); };
  // The indent of a source line has taken the space that ends the prefix.
  size_t prefix_size = found->start + (wording.kind == source ? 1 : 0);
  if (wording.kind == finding) prefix_size += std::strlen("] ");
  Remark remark{.kind = wording.kind,
                .prefix = std::string(line.substr(0, prefix_size)),
                .ranks = parse_ranks((*found)["ranks"], wording.kind),
                .size = number("size") <= record::most_ranks ? number("size") : std::nullopt,
                .pid = number("pid"),
                .thread = number("thread"),
                .is_child = !(*found)["child"].empty(),
                .is_fault = !(*found)["fault"].empty(),
                .probe = std::string((*found)["probe"]),
                .job = std::string((*found)["job"]),
                .host = std::string((*found)["host"]),
                .text = std::string(wording.text != nullptr ? wording.text : (*found)["text"])};
  const int signal = parse_signal((*found)["signal"]);
  if (const std::optional<Fate> fate = wording.fate ? wording.fate : fate_by_signal(signal)) {
    remark.event = {*fate,
                    {.number = signal},
                    number("status"),
                    wording.is_fatal_error,
                    !(*found)["consequence"].empty(),
                    !(*found)["whole_node"].empty(),
                    !(*found)["gpu"].empty()};
  }
  return remark;
}

}  // namespace rankstack::logs
