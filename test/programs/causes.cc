// Each cause that a report names, and crashes that only look as if they had it.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cassert>
#include <cfenv>
#include <climits>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "cases.h"
#include "processor.h"

// Keeps the compiler from knowing a value.
template <class T>
T hidden(T value) {
  const volatile T copy = value;
  return copy;
}

struct Attributes {
  long id;
  int port_count;
};

struct Device {
  [[gnu::noinline]] void bind_port(int port) { sink = attributes->port_count + port + (next == this); }

  long flags[4];
  Attributes* attributes;
  Device* next;
};

[[gnu::noinline]] void count_ports(Device* spare, Device* device) {
  sink = static_cast<int>(device->flags[1]);
  sink = spare != nullptr;
}

[[gnu::noinline]] void count_ports_of_next(Device* spare, Device* device) {
  sink = static_cast<int>(device->next->flags[1]);
  sink = spare != device;
}

[[gnu::noinline]] void set_cell(double* cells, long index) { cells[index] = 1; }

[[gnu::noinline]] void call_back(void (*spare)(), void (*callback)()) {
  callback();
  sink = spare != callback;
}

CASE(null_this) { hidden<Device*>(nullptr)->bind_port(hidden(1)); }

CASE(null_beside_another) { count_ports(hidden<Device*>(nullptr), hidden<Device*>(nullptr)); }

CASE(null_member) { count_ports_of_next(hidden<Device*>(nullptr), hidden(new Device())); }

CASE(null_array) { set_cell(hidden<double*>(nullptr), hidden(1L << 20)); }

CASE(null_global) { *nowhere = 1; }

struct Counter {
  [[gnu::noinline]] void step() { sink = static_cast<int>(++count); }

  long count;
};

struct Port {
  long id;
  Counter errors;
};

[[gnu::noinline]] void count_error(Port* port) {
  port->errors.step();
  sink = port != hidden<Port*>(nullptr);
}

// Without volatile, a compiler would count on memcpy to return the pointer, and keep it nowhere.
[[gnu::noinline]] void copy_cells(double* cells, const double* from, size_t size) {
  double* volatile target = cells;
  std::memcpy(target, from, size);
  sink = target != from;
}

[[gnu::noinline]] void set_in_row(double** rows, long row, long column) { rows[row][column] = 1; }

[[gnu::noinline]] void append(double* end) {
  *end++ = 1;
  sink = end != hidden<double*>(nullptr);
}

CASE(null_around_member) { count_error(hidden<Port*>(nullptr)); }

CASE(null_for_libc) { copy_cells(hidden<double*>(nullptr), hidden(new double[100]), hidden(800)); }

CASE(null_row) { set_in_row(hidden(new double*[2]()), hidden(1), hidden(7)); }

CASE(null_then_stepped) { append(hidden<double*>(nullptr)); }

[[gnu::noinline]] int walk(unsigned path) {
  volatile int pad = 0;
  if ((path * 2654435761U >> 13 & 1) != 0) return walk(path * 7 + 1) + pad;
  return sink < 0 ? 0 : walk(path * 5 + 3) * pad + walk(path);
}

CASE(irregular_recursion) { sink = walk(hidden(1)); }

CASE(small_pointer) { count_ports(hidden<Device*>(nullptr), hidden(reinterpret_cast<Device*>(0x18))); }

CASE(wild_pointer) { count_ports(hidden<Device*>(nullptr), hidden(reinterpret_cast<Device*>(0xdead0000))); }

CASE(wild_index) { set_cell(hidden(new double), hidden(1L << 40)); }

using Function = void (*)();

CASE(null_call) { call_back(hidden<Function>(nullptr), hidden<Function>(nullptr)); }

CASE(call_into_data) { call_back(hidden<Function>(nullptr), hidden(reinterpret_cast<Function>(new long()))); }

CASE(call_of_garbage) { call_back(hidden<Function>(nullptr), hidden(reinterpret_cast<Function>(0x4141414141414141))); }

CASE(wild_return) { asm volatile(WILD_RETURN); }

char* map_pages(size_t count, int protection, int fd = -1) {
  return static_cast<char*>(
      mmap(nullptr, count * 4096, protection, fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0));
}

CASE(write_to_literal) { *hidden(const_cast<volatile char*>("constant")) = 'C'; }

// With a hole on either side, so that it follows no other mapping.
char* lone_page(int protection) {
  char* page = map_pages(5, protection) + 2 * 4096;
  munmap(page - 2 * 4096, 2 * 4096);
  munmap(page + 4096, 2 * 4096);
  return page;
}

CASE(write_to_forbidden_page) { *hidden(lone_page(PROT_NONE)) = 1; }

CASE(past_mapping) {
  set_cell(hidden(reinterpret_cast<double*>(lone_page(PROT_READ | PROT_WRITE))), hidden(4096 / 8 + 20));
}

CASE(far_past_mapping) { hidden(lone_page(PROT_READ | PROT_WRITE))[2 * 4096 + 8] = 1; }

CASE(file_cut_short) {
  const int fd = open("field.dat", O_RDWR | O_CREAT, 0600);
  require(ftruncate(fd, 8192) == 0, "ftruncate");
  volatile char* pages = map_pages(2, PROT_READ, fd);
  if (std::strcmp(argument, "deleted") == 0) unlink("field.dat");
  require(ftruncate(fd, 100) == 0, "ftruncate");
  sink = pages[5000];
}

// The test gives it a small /dev/shm of its own.
CASE(shared_memory_full) {
  const int fd = shm_open("/segment", O_RDWR | O_CREAT, 0600);
  require(ftruncate(fd, 1 << 20) == 0, "ftruncate");
  char* pages = map_pages(256, PROT_READ | PROT_WRITE, fd);
  shm_unlink("/segment");
  close(fd);
  std::memset(pages, 1, 1 << 20);
}

CASE(raised_bus_error) { std::raise(SIGBUS); }

CASE(divide_by_zero) { sink = hidden(7) / hidden(0); }

CASE(divide_overflow) { sink = hidden(INT_MIN) / hidden(-1); }

CASE(real_overflow) {
  feenableexcept(FE_OVERFLOW);
  sink = hidden(1e300) * hidden(1e300) > 0;
}

CASE(raised_arithmetic_error) { std::raise(SIGFPE); }

CASE(foreign_instruction) { asm volatile(FOREIGN_INSTRUCTION); }

CASE(trap) { __builtin_trap(); }

CASE(failed_assert) { assert(sink == 1 && "no such cell"); }

sigjmp_buf after_abort;

CASE(abort_after_old_assert) {
  const auto before = std::signal(SIGABRT, [](int) { siglongjmp(after_abort, 1); });
  if (sigsetjmp(after_abort, 1) == 0) assert(sink == 1);
  std::signal(SIGABRT, before);
  std::abort();
}

CASE(double_free) {
  void* block = std::malloc(24);
  std::free(hidden(block));
  std::free(hidden(block));
}

struct Tagged {
  virtual ~Tagged() = default;
  long tag = 1;
};

struct MeshError : Tagged, virtual std::exception {
  const char* what() const noexcept override {
    return (text = "cell " + std::to_string(cell) + "\nis inverted").c_str();
  }

  int cell = 12;
  mutable std::string text;
};

struct BrokenError : std::exception {
  const char* what() const noexcept override { return calls++ == 0 ? "" : *reinterpret_cast<char* volatile*>(nowhere); }

  mutable int calls = 0;
};

[[gnu::noinline]] void check_mesh() {
  throw MeshError();  // @check_mesh
}

[[gnu::noinline]] void throw_and_catch() {
  try {
    throw std::runtime_error("caught");
  } catch (const std::exception&) {
    sink = 0;
  }
}

CASE(uncaught) { check_mesh(); }

CASE(uncaught_number) { throw 7; }

CASE(uncaught_with_broken_what) { throw BrokenError(); }

CASE(rethrown) {
  try {
    sink = std::vector<int>(2).at(hidden(5));  // @rethrown
  } catch (...) {
    throw_and_catch();
    throw;
  }
}

CASE(rethrown_on_another_thread) {
  std::exception_ptr kept;
  std::thread([&] {
    try {
      check_mesh();
    } catch (...) {
      kept = std::current_exception();
    }
  }).join();
  for (int count = 0; count < 1000; ++count) throw_and_catch();
  std::rethrow_exception(kept);
}

CASE(never_thrown) {
  throw_and_catch();
  std::rethrow_exception(std::make_exception_ptr(std::runtime_error("made")));
}

[[gnu::noinline]] void promise_not_to_throw() noexcept { check_mesh(); }

CASE(through_noexcept) { promise_not_to_throw(); }

CASE(abort_in_handler) {
  try {
    check_mesh();
  } catch (const std::exception&) {
    std::abort();
  }
}

CASE(terminate_after_catch) {
  throw_and_catch();
  std::terminate();
}

CASE(sent_by_child) {
  const int parent = getpid();
  if (fork() == 0) {
    pthread_setname_np(pthread_self(), "assassin");
    kill(parent, SIGSEGV);
    while (getppid() == parent) usleep(1000);
    _exit(0);
  }
  sleep_forever();
}

CASE(sent_by_itself) { kill(getpid(), SIGSEGV); }

int main(int argc, char** argv) { return run_case(argc, argv); }
