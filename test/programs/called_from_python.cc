// What python_frames.py calls through ctypes.
#include <stdexcept>

volatile int sink;

extern "C" void call_back(void (*function)()) {
  function();  // @call_back
  sink = 0;
}

extern "C" void crash_in_library(int* cell) { *cell = 1; }  // @crash_in_library

extern "C" void throw_in_library(int is_caught) {
  try {
    throw std::runtime_error("from a module");  // @throw_in_library
  } catch (const std::exception&) {
    if (is_caught == 0) throw;
  }
}
