// A plain null write, in each of the surroundings that have defeated crash handlers.
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#include <array>
#include <csignal>
#include <vector>

#include "cases.h"

[[gnu::noinline]] void crash() { *nowhere = 1; }  // @crash

void forbid(std::initializer_list<unsigned> calls, unsigned action) {
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const unsigned call : calls) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, action));
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
          "seccomp");
}

void limit(int resource, rlim_t amount) {
  const rlimit both{amount, amount};
  require(setrlimit(resource, &both) == 0, "setrlimit");
}

void become_nobody() {
  if (getuid() == 0) require(setgid(65534) == 0 && setuid(65534) == 0, "setuid");
}

void use_up_descriptors() {
  limit(RLIMIT_NOFILE, 64);
  while (open("/dev/null", O_RDONLY) >= 0) continue;
}

// malloc_stats writes to stderr while it holds the heap's lock.
template <void (*then)()>
void with_heap_locked() {
  const auto write = [](void*, const char*, size_t) -> ssize_t { return then(), 0; };
  stderr = fopencookie(nullptr, "w", {nullptr, write, nullptr, nullptr});
  setvbuf(stderr, nullptr, _IONBF, 0);
  malloc_stats();
}

template <void (*then)()>
void with_loader_locked() {
  dl_iterate_phdr([](dl_phdr_info*, size_t, void*) { return then(), 0; }, nullptr);
}

void lock_stdio() {
  flockfile(stdout);
  flockfile(stderr);
}

CASE(heap_locked_here) {
  start_and_await(announce_and_stay);
  with_heap_locked<crash>();
}

CASE(heap_locked_elsewhere) {
  start_and_await(with_heap_locked<announce_and_stay>);
  crash();
}

CASE(loader_locked_here) { with_loader_locked<crash>(); }

CASE(loader_locked_elsewhere) {
  start_and_await(with_loader_locked<announce_and_stay>);
  crash();
}

CASE(stdio_locked_here) {
  lock_stdio();
  crash();
}

CASE(stdio_locked_elsewhere) {
  start_and_await([] { lock_stdio(), announce_and_stay(); });
  crash();
}

CASE(no_descriptors) {
  start_and_await(announce_and_stay);
  use_up_descriptors();
  crash();
}

CASE(no_address_space) {
  limit(RLIMIT_AS, 4UL << 30);
  for (size_t size = 1UL << 32; size >= 4096; size /= 2) {
    while (mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED) continue;
  }
  crash();
}

CASE(no_ptrace) {
  start_and_await(announce_and_stay);
  forbid({SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev}, SECCOMP_RET_KILL_PROCESS);
  crash();
}

CASE(unprivileged) {
  become_nobody();
  prctl(PR_SET_DUMPABLE, 0);
  crash();
}

CASE(no_process_slot) {
  become_nobody();
  limit(RLIMIT_NPROC, 0);
  crash();
}

CASE(no_process_slot_or_descriptor) {
  use_up_descriptors();
  no_process_slot();
}

CASE(many_threads_fault) {
  constexpr int count = 32;
  static pthread_barrier_t together;
  pthread_barrier_init(&together, nullptr, count);
  for (int started = 0; started < count; ++started)
    std::thread([] { pthread_barrier_wait(&together), crash(); }).detach();
  sleep_forever();
}

CASE(hundreds_of_threads) {
  for (int started = 0; started < 500; ++started) start_and_await(announce_and_stay);
  crash();
}

CASE(threads_block_signals) {
  for (int started = 0; started < 7; ++started) {
    start_and_await([] {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, nullptr);
      announce_and_stay();
    });
  }
  crash();
}

CASE(threads_come_and_go) {
  start_and_await([] {
    sem_post(&arrived);
    while (true) std::thread([] {}).join();
  });
  crash();
}

// The other thread ends the process well as soon as it sees a child, such as the reporter.
CASE(thread_would_exit) {
  start_and_await([] {
    sem_post(&arrived);
    while (waitpid(-1, nullptr, WNOHANG | __WALL) < 0) continue;
    _exit(0);
  });
  crash();
}

CASE(no_room_for_signals) {
  limit(RLIMIT_SIGPENDING, 0);
  thread_would_exit();
}

CASE(on_a_fiber) {
  static std::array<char, 1 << 16> stack;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {stack.data(), 0, stack.size()};
  makecontext(&fiber, crash, 0);
  setcontext(&fiber);
}

CASE(main_thread_exited) {
  std::thread([main = pthread_self()] { pthread_join(main, nullptr), crash(); }).detach();
  pthread_exit(nullptr);
}

CASE(thread_cancelled) {
  pthread_cancel(pthread_self());
  crash();
}

CASE_WITH_SETUP(changed_folder, [] { require(chdir("/proc") == 0, "chdir"); }) {
  require(chdir("/") == 0, "chdir");
  crash();
}

CASE(cleared_environment) {
  clearenv();
  crash();
}

// Without mpirun's socket among them, whose loss would end the job first.
CASE(closed_descriptors) {
#ifdef WITH_MPI
  MPI_Finalize();
#endif
  closefrom(0);
  crash();
}

CASE(ignored_sigchld) {
  std::signal(SIGCHLD, SIG_IGN);
  crash();
}

CASE(exit_and_fork_hooks) {
  const auto leave_mark = [] { close(creat("hook-ran", 0600)); };
  std::atexit(leave_mark);
  pthread_atfork(leave_mark, leave_mark, leave_mark);
  crash();
}

// Room for the kernel's own frame and for one kilobyte more, above a guard page.
CASE(tiny_alternate_stack) {
  const size_t size = getauxval(AT_MINSIGSTKSZ) + 1024;
  auto* pages =
      static_cast<char*>(mmap(nullptr, 4096 + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages, 4096, PROT_NONE);
  const stack_t stack{pages + 4096, 0, std::max<size_t>(size, 2048)};
  require(sigaltstack(&stack, nullptr) == 0, "sigaltstack");
  crash();
}

CASE(holding_megabytes) {
  const size_t size = std::stoul(argument) << 20;
  require(mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED, "mmap");
  crash();
}

CASE(hostile_thread_name) {
  prctl(PR_SET_NAME, "a\nb\033[2J");
  crash();
}

CASE(signal_self) {
  kill(getpid(), std::atoi(argument));
  sleep_forever();
}

#ifdef WITH_MPI
CASE(calls_mpi_abort) { MPI_Abort(MPI_COMM_WORLD, 3); }
#endif

CASE(program_deleted) {
  require(unlink(program_invocation_name) == 0, "unlink");
  crash();
}

// The argument is another program, which takes this one's place.
CASE(program_rebuilt) {
  require(rename(argument, program_invocation_name) == 0, "rename");
  crash();
}

CASE(forked_child) {
  const int child = fork();
  if (child == 0) crash();
  int status = 0;
  require(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGSEGV, "the child died of SIGSEGV");
}

CASE(started_child) { require(std::system(argument) != 0, "the child failed"); }

CASE(full_stderr) {
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_NONBLOCK) == 0, "pipe");
  while (write(ends[1], "x", 1) == 1) continue;
  fcntl(ends[1], F_SETFL, 0);
  dup2(ends[1], STDERR_FILENO);
  crash();
}

CASE(full_stderr_and_nothing_to_spare) {
  limit(RLIMIT_SIGPENDING, 0);
  become_nobody();
  limit(RLIMIT_NPROC, 0);
  full_stderr();
}

// Makes the file that the argument names, and waits for a signal.
CASE(waiting) {
  close(creat(argument, 0600));
  sleep_forever();
}

int main(int argc, char** argv) { return run_case(argc, argv); }
