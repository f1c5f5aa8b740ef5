// Programs with signal handlers and threads of their own, which must run as they would without rankstack. A
// case that is given the argument "crash" then has a real fault too.
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <fstream>

#include "cases.h"

[[gnu::noinline]] void crash_if_asked() {
  if (argument == std::string("crash")) *nowhere = 1;  // @crash
}

char* guarded_page;
struct sigaction previous_action;

enum class GivingUp { chains, restores_and_returns, resets_and_raises };

template <GivingUp way>
void handle_guarded_page(int signal, siginfo_t* info, void* context) {
  if (info->si_addr == guarded_page) {
    mprotect(guarded_page, 4096, PROT_READ | PROT_WRITE);
  } else if (way == GivingUp::chains && (previous_action.sa_flags & SA_SIGINFO) != 0) {
    previous_action.sa_sigaction(signal, info, context);
  } else if (way == GivingUp::resets_and_raises) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  } else {
    sigaction(signal, &previous_action, nullptr);
  }
}

template <GivingUp way>
void install_guard_handler() {
  guarded_page = static_cast<char*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  struct sigaction action{};
  action.sa_sigaction = handle_guarded_page<way>;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &previous_action);
}

void use_guarded_page() {
  for (int round = 0; round < 1000; ++round) {
    mprotect(guarded_page, 4096, PROT_NONE);
    *static_cast<volatile char*>(guarded_page) = 1;
  }
  crash_if_asked();
}

CASE_WITH_SETUP(guard_before_restoring, install_guard_handler<GivingUp::restores_and_returns>) { use_guarded_page(); }
CASE_WITH_SETUP(guard_before_raising, install_guard_handler<GivingUp::resets_and_raises>) { use_guarded_page(); }
CASE(guard_after_chaining) { install_guard_handler<GivingUp::chains>(), use_guarded_page(); }
CASE(guard_after_restoring) { install_guard_handler<GivingUp::restores_and_returns>(), use_guarded_page(); }
CASE(guard_after_raising) { install_guard_handler<GivingUp::resets_and_raises>(), use_guarded_page(); }

CASE(handler_jumps_out) {
  static sigjmp_buf recovery;
  const sighandler_t before = std::signal(SIGSEGV, [](int) { siglongjmp(recovery, 1); });
  if (sigsetjmp(recovery, 1) == 0) *nowhere = 1;
  std::signal(SIGSEGV, before);
  crash_if_asked();
}

void install_one_shot_handler() {
  struct sigaction action{};
  action.sa_handler = [](int) { sink = 1; };
  action.sa_flags = SA_RESETHAND;
  sigaction(SIGSEGV, &action, nullptr);
  struct sigaction seen{};
  sigaction(SIGSEGV, nullptr, &seen);
  require(seen.sa_handler == action.sa_handler, "the handler reads back");
}

CASE_WITH_SETUP(one_shot_handler, install_one_shot_handler) {
  std::raise(SIGSEGV);
  require(sink == 1, "the handler ran");
  crash_if_asked();
}

// As a library does that the agent cannot see: the handler comes back without SA_SIGINFO.
CASE(handler_put_back_plainly) {
  const auto unseen_signal = reinterpret_cast<decltype(&signal)>(dlsym(RTLD_DEFAULT, "ssignal"));
  unseen_signal(SIGSEGV, unseen_signal(SIGSEGV, SIG_IGN));
  crash_if_asked();
}

CASE(handler_chains_with_one_argument) {
  static sighandler_t before;
  before = std::signal(SIGSEGV, [](int signal) {
    if (before != SIG_DFL) reinterpret_cast<void (*)(int, long, long)>(before)(signal, 1, 0x1234);
    std::signal(signal, SIG_DFL);
  });
  crash_if_asked();
}

CASE(handler_with_large_frame) {
  struct sigaction action{};
  action.sa_handler = [](int) {
    volatile char frame[512 << 10];
    for (volatile char& cell : frame) cell = 1;
  };
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR2, &action, nullptr);
  std::raise(SIGUSR2);
  crash_if_asked();
}

CASE(vfork_child_resets_handler) {
  install_one_shot_handler();
  if (vfork() == 0) _exit(std::signal(SIGSEGV, SIG_DFL) == SIG_ERR ? 1 : 0);
  std::raise(SIGSEGV);
  require(sink == 1, "the handler ran");
  crash_if_asked();
}

CASE(default_restored_by_sysv_signal) {
  sysv_signal(SIGSEGV, SIG_DFL);
  crash_if_asked();
}

// The argument is a library with a function library_runs_on.
CASE(with_library) {
  void* library = dlopen(argument, RTLD_NOW);
  require(library != nullptr && reinterpret_cast<int (*)()>(dlsym(library, "library_runs_on"))() == 0,
          "the library ran");
  dlclose(library);
}

std::array<char, 1 << 16> own_stack;

void install_own_stack() {
  const stack_t stack{own_stack.data(), 0, own_stack.size()};
  sigaltstack(&stack, nullptr);
}

CASE_WITH_SETUP(own_alternate_stack, install_own_stack) {
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  require(stack.ss_sp == own_stack.data(), "the alternate stack is kept");
  for (int signal = 1; signal < 32; ++signal) {
    struct sigaction action{};
    // As the Go runtime does, this asks the kernel and not whatever stands in front of it.
    reinterpret_cast<decltype(&sigaction)>(dlsym(RTLD_DEFAULT, "__sigaction"))(signal, nullptr, &action);
    const bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGABRT;
    require(!is_fault || (action.sa_flags & SA_ONSTACK) != 0, "each handler has SA_ONSTACK");
  }
  crash_if_asked();
}

size_t count_mappings() {
  std::ifstream maps("/proc/self/maps");
  size_t count = 0;
  for (std::string line; std::getline(maps, line);) ++count;
  return count;
}

CASE(threads_leak_nothing) {
  // Taking the address makes a non-PIE program's stub the function's one address.
  auto* volatile create = &pthread_create;
  const auto run_round = [&] {
    std::array<pthread_t, 3> threads{};
    create(&threads[0], nullptr, [](void* value) { return value; }, own_stack.data());
    create(&threads[1], nullptr, [](void*) -> void* { pthread_exit(nullptr); }, nullptr);
    create(&threads[2], nullptr, [](void*) -> void* { sleep_forever(); }, nullptr);
    pthread_cancel(threads[2]);
    std::array<void*, 3> results{};
    for (size_t index = 0; index < threads.size(); ++index) pthread_join(threads[index], &results[index]);
    require(results == std::array<void*, 3>{own_stack.data(), nullptr, PTHREAD_CANCELED}, "the threads' results");
  };
  run_round();
  const size_t before = count_mappings();
  for (int round = 0; round < 500; ++round) run_round();
  require(count_mappings() < before + 40, "no mapping is left for each thread");
  crash_if_asked();
}

// The first sleep spans MPI_Init.
CASE_WITH_SETUP(sleeps_run_out, [] {
  start_and_await([] {
    sem_post(&arrived);
    while (true) require(poll(nullptr, 0, 50) == 0, "poll is not cut short");
  });
}) {
  std::thread([] { require(usleep(200000) == 0, "usleep is not cut short"); }).join();
  crash_if_asked();
}

// The argument is the agent, which is loaded, started and closed again.
CASE(unloaded_agent) {
  void* agent = dlopen(argument, RTLD_NOW);
  require(agent != nullptr, "dlopen");
  reinterpret_cast<int (*)()>(dlsym(agent, "rankstack_register_stackhandlers"))();
  dlclose(agent);
  argument = "crash";
  crash_if_asked();
}

// The argument is a library with a function library_fault. It is replaced by LIBRARY.new, if there is one.
CASE(faulting_library) {
  void* library = dlopen(argument, RTLD_NOW);
  require(library != nullptr, "dlopen");
  rename((std::string(argument) + ".new").c_str(), argument);
  if (getuid() == 0) require(setuid(65534) == 0, "setuid");
  sink = reinterpret_cast<int (*)(int*)>(dlsym(library, "library_fault"))(nowhere);  // @faulting_library
}

int main(int argc, char** argv) { return run_case(argc, argv); }
