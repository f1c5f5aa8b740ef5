// The functions of <rankstack/stacktrace.h>.
#include <rankstack/stacktrace.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "mca/base/sources.h"
#include "opal/agent/configure.h"
#include "opal/agent/safe/ask_reporter.h"
#include "opal/agent/safe/live_helper.h"
#include "opal/agent/safe/live_stack.h"
#include "opal/agent/start.h"
#include "util/safe/io.h"

namespace rankstack::agent {
namespace {

using namespace std::chrono_literals;

// Returns whether the reporter wrote the stack, without the frame of `context` itself.
bool write_through_reporter(ucontext_t& context, int fd) {
  struct Workspace {
    mca::Settings settings;
    node::ReporterEnvironment environment;
    node::Request request;
    node::Answer answer{};
  };
  const safe::ScopedPages pages(sizeof(Workspace));
  if (!pages || getauxval(AT_SECURE) != 0) return false;
  Workspace& work = *new (pages.bytes().data()) Workspace;

  const bool is_started = config.sink != nullptr;
  if (!is_started) {
    mca::read_files(work.settings, mca::stay_silent);
    mca::read_environment(work.settings, mca::stay_silent);
    make_reporter_environment(work.settings, work.environment);
  }
  new (&work.request) node::Request(request_from(context, {.fate = record::Fate::running}, work.answer));
  work.request.purpose = node::Purpose::stack;
  work.request.deadline = safe::Deadline::after(is_started ? config.timeout : 30s);
  unwind_live(context, work.request.held_frames);

  const TaskFolder task = folder_of_this_thread();
  node::Errand errand{work.request, is_started ? config.reporter : work.environment, task.data(), fd};
  run_unnoticed([&] { node::take_to_reporter(errand); }, work.request.deadline);
  return work.answer.is_reported;
}

void write_stack(ucontext_t& context, int fd) {
  if (fcntl(fd, F_GETFD) < 0 || write_through_reporter(context, fd)) return;
  print_live_stack(context, "", 1, [&](std::string_view text) { return safe::write_lines(fd, text) == 0; });
}

char* stack_as_string(ucontext_t& context) {
  char* string = nullptr;
  const safe::ScopedFd file(memfd_create("rankstack", MFD_CLOEXEC));
  if (file && write_through_reporter(context, file.get())) {
    const off_t size = std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0);
    string = static_cast<char*>(calloc(size + 1, 1));
    if (string != nullptr && pread(file.get(), string, size, 0) == size) return string;
    free(string);
    return nullptr;
  }
  print_live_stack(context, "", 1,
                   [&](std::string_view text) { return (string = strndup(text.data(), text.size())) != nullptr; });
  return string;
}

}  // namespace
}  // namespace rankstack::agent

using namespace rankstack;

int rankstack_output_fileno = STDERR_FILENO;

int rankstack_register_stackhandlers() {
  return agent::start(agent::Way::program) == agent::Started::bad_signals ? OPAL_ERR_BAD_PARAM : OPAL_SUCCESS;
}

void rankstack_stackframe_output(int fd) {
  ucontext_t context;
  getcontext(&context);
  agent::write_stack(context, fd);
}

char* rankstack_stackframe_output_string() {
  ucontext_t context;
  getcontext(&context);
  return agent::stack_as_string(context);
}

int rankstack_backtrace_print(FILE* file, const char* prefix, int strip) {
  const int fd = rankstack_output_fileno;
  if (file == nullptr && fd < 0) return OPAL_ERR_BAD_PARAM;
  const auto write = [&](std::string_view text) {
    if (file == nullptr) return safe::write_in_pieces(fd, text) == 0;
    return fwrite(text.data(), 1, text.size(), file) == text.size() && fflush(file) == 0;
  };
  ucontext_t context;
  getcontext(&context);
  return agent::print_live_stack(context, prefix != nullptr ? prefix : "", std::max(strip, 0), write) ? OPAL_SUCCESS
                                                                                                      : OPAL_ERROR;
}
