/* A library with a fault. Built with REBUILT, it has other lines at the same addresses. */
#ifdef REBUILT
#line 500
#endif
int library_fault(const int* cell) { return *cell + 1; /* @fault */ }

#ifdef WITH_HANDLER
#include <signal.h>
static void carry_on(int number) { (void)number; }
int library_runs_on(void) { return signal(SIGFPE, carry_on) == SIG_ERR || raise(SIGFPE); }
#endif

#ifdef WITH_VARIABLE
double signal[16];
int library_runs_on(void) { return (int)(signal[3] = 0); }
#endif

#ifdef WITH_LEAK
#include <stdlib.h>
int library_runs_on(void) {
  for (int round = 0; round < 8; ++round) {
    if (malloc(96) == NULL) return 1;
  }
  return 0;
}
#endif

/* A fake of Swift's libswiftDemangle.so, and a function with a Swift symbol. */
#ifdef FAKE_SWIFT
#include <stdio.h>
void swift_function(void) __asm__("\"$s4grid5relaxyyF\"");
void swift_function(void) {}
size_t swift_demangle_getDemangledName(const char* symbol, char* name, size_t size) {  // NOLINT: Swift's name
  return snprintf(name, size, "demangled %s", symbol);
}
#endif
