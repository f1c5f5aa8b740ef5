// A crash for other tools to print. The fault directly follows a call on another line, and each return address lies on
// the line after its call, so a wrong address rule gives a wrong line.
//   traced glibc   prints the stack with backtrace_symbols_fd
//   traced table   prints each frame's module, symbol, offset in that, offset in the module and address
//   traced leak    leaks, and ends
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif
#ifdef WITH_GLOG
#include <glog/logging.h>
#endif
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

volatile int sink;
int* volatile nowhere;

#ifdef REBUILT
#define MORE_CODE sink = sink + 1, sink = sink + 2, sink = sink + 3
#else
#define MORE_CODE
#endif

namespace halo {

[[gnu::noinline]] int* find_cell() { return nowhere; }

[[gnu::noinline]] void pack() {
  MORE_CODE;
  int* cell = find_cell();
  *cell = 1;  // @fault
}

[[gnu::noinline]] void leak() {
  nowhere = new int;  // @leak
  nowhere = nullptr;
}

}  // namespace halo

[[gnu::always_inline]] inline void exchange() {
  halo::pack();  // @inlined_call
  sink = 1;
}

[[gnu::noinline]] static void step() {
  MORE_CODE;
  exchange();  // @call
  sink = 2;
}

static bool wants_table;

static void print_stack(int) {
  void* frames[32];
  const int count = backtrace(frames, 32);
  if (!wants_table) backtrace_symbols_fd(frames, count, STDOUT_FILENO);
  for (int index = 1; wants_table && index < count; ++index) {
    Dl_info place;
    link_map* module = nullptr;
    dladdr1(frames[index], &place, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
    const auto address = reinterpret_cast<size_t>(frames[index]);
    dprintf(STDOUT_FILENO, "%s %s %zx %zx %zx\n", place.dli_fname, place.dli_sname != nullptr ? place.dli_sname : "-",
            address - reinterpret_cast<size_t>(place.dli_saddr), address - module->l_addr, address);
  }
  _exit(0);
}

int main(int argc, char** argv) {
#ifdef WITH_MPI
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
#endif
#ifdef WITH_GLOG
  google::InstallFailureSignalHandler();
#endif
  if (argc > 1 && std::strcmp(argv[1], "leak") == 0) {
    for (int round = 0; round < 8; ++round) halo::leak();
    return 0;
  }
  wants_table = argc > 1 && std::strcmp(argv[1], "table") == 0;
  if (argc > 1) std::signal(SIGSEGV, print_stack);
  step();  // @main
  sink = 3;
}
