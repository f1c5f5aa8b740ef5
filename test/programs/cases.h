// The frame of a test program with named cases: `PROGRAM CASE [ARGUMENT]` runs one. With WITH_MPI, it runs
// between MPI_Init and MPI_Finalize.
#pragma once

#ifdef WITH_MPI
#include <mpi.h>
#endif
#include <semaphore.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>

struct Case {
  void (*before_init)();
  void (*run)();
};

inline std::map<std::string, Case> cases;
inline const char* argument = "";
inline int* volatile nowhere;
inline volatile int sink;

#define CASE_WITH_SETUP(name, setup)                                   \
  [[gnu::noinline]] void name();                                       \
  const bool has_##name = cases.insert({#name, {setup, name}}).second; \
  void name()
#define CASE(name) CASE_WITH_SETUP(name, nullptr)

[[noreturn]] inline void sleep_forever() {
  while (true) pause();
}

inline void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "test program: failed: %s\n", what);
  _exit(99);
}

inline sem_t arrived;

// For a thread, once it holds whatever it is to hold.
[[noreturn]] inline void announce_and_stay() {
  sem_post(&arrived);
  sleep_forever();
}

inline void start_and_await(void (*routine)()) {
  std::thread(routine).detach();
  sem_wait(&arrived);
}

inline int run_case(int argc, char** argv) {
  sem_init(&arrived, 0, 0);
  const Case& chosen = cases.at(argv[1]);
  if (argc > 2) argument = argv[2];
  if (chosen.before_init != nullptr) chosen.before_init();
#ifdef WITH_MPI
  MPI_Init(&argc, &argv);
#endif
  chosen.run();
#ifdef WITH_MPI
  MPI_Finalize();
#endif
  return 0;
}
