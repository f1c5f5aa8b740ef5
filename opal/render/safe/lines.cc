#include "opal/render/safe/lines.h"

#include "util/safe/signals.h"

namespace rankstack::render {

using safe::Escaped;
using safe::Hex;

safe::FixedText<128> process_prefix(std::string_view host, int pid) {
  return safe::FixedText<128>('[', Escaped{host}, ':', safe::Padded{pid, 5, '0'}, "] ");
}

void Lines::signal_lines(const record::Signal& signal) {
  line("*** Process received signal ***");
  line("Signal: ", safe::describe_signal(signal.number), " (", signal.number, ')');
  if (signal.error != 0) line("Associated errno: ", safe::Error{signal.error}, " (", signal.error, ')');
  if (signal.code != safe::unknown_signal_code) {
    line("Signal code: ", safe::describe_signal_code(signal.number, signal.code), " (", signal.code, ')');
  }
  if (signal.address == 0) {
    line("Failing at address: (nil)");
  } else if (signal.address) {
    line("Failing at address: ", Hex{*signal.address});
  }
  if (signal.sender) line("Sending PID: ", signal.sender->pid, ", Sending UID: ", signal.sender->uid);
}

void Lines::header(const Heading& heading) {
  const record::Event& event = heading.event;
  if (event.fate == record::Fate::abort) {
    line("*** Process aborted the job ***");
    line("Abort: ", event.is_fatal_error ? "a fatal MPI error" : "MPI_Abort", ", error code ",
         event.status.value_or(0));
  } else if (event.fate == record::Fate::exited) {
    line("*** Process exited ", event.is_after_gpu_failure ? "with an error" : "without MPI_Finalize", " ***");
    line("Exit status: ", event.status.value_or(0), event.is_after_gpu_failure ? ", after its GPU had failed" : "");
  } else {
    signal_lines(event.signal);
  }

  safe::FixedText<64> rank(heading.is_child ? "none (a child of rank " : "");
  if (heading.rank < 0) {
    rank << "none";
  } else {
    rank << heading.rank;
    if (heading.size > 0) rank << " of " << heading.size;
  }
  line("Rank: ", rank.view(), heading.is_child ? ")" : "", ", thread ", heading.thread, " \"",
       Escaped{heading.thread_name}, '"');
}

void Lines::frame(uint32_t depth, const Place& place) {
  text_ << prefix_ << '[' << safe::Padded{depth, 2, ' '} << "] " << Escaped{place.module};
  if (place.offset) text_ << '(' << Escaped{place.symbol} << '+' << Hex{*place.offset} << ')';
  text_ << '[' << Hex{place.address} << "]\n";
}

void Lines::left_out(uint32_t count, uint32_t cycle) {
  if (count == 0) return;
  if (cycle == 0) {
    detail("... ", count, count == 1 ? " frame" : " frames", " left out");
  } else if (cycle == 1) {
    detail("... ", count, " more frames repeat the one above");
  } else {
    detail("... ", count, " more frames repeat the ", cycle, " above");
  }
}

void Lines::stopped(std::string_view reason) { line("The stack stops here: ", Escaped{reason}); }

void Lines::job(std::string_view name) { line("Job: ", Escaped{name}); }

void Lines::build_id(std::string_view module, std::string_view id) {
  if (!id.empty()) line("Build ID: ", Escaped{id}, ' ', Escaped{module});
}

void Lines::note(std::string_view message) { line("rankstack: ", Escaped{message}); }

void Lines::footer() { line("*** End of error message ***"); }

}  // namespace rankstack::render
