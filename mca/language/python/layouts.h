// Where each version of CPython keeps what leads to its frames, as offsets in bytes on a 64-bit machine. They are those
// of its headers under include/internal.
#pragma once

#include <array>

namespace rankstack::mca::language_python {

inline constexpr int absent = -1;

struct Layout {
  int minor_version;
  // _PyRuntime, and each PyInterpreterState. Since 3.13 these move within a version, and _PyRuntime lists them.
  int first_interpreter, next_interpreter, first_thread;
  // PyThreadState. Where there is a _PyCFrame, on the C stack, the innermost frame is in that.
  int pthread, c_frame, current_frame, previous_c_frame;
  // A frame. Up to 3.10 its position is an index and it has a state; then it is a pointer, and it has an owner.
  int previous_frame, code, position, is_entry, owner_or_state;
  // PyCodeObject
  int first_line, file, name, line_table, instructions, first_traceable;
  // Where the letters of a str start, if it is ASCII and if not.
  int ascii_letters, other_letters;
};

inline constexpr int listed = -2;

// clang-format off
inline constexpr std::array layouts{
    Layout{ 9, 32, 0,  8,              176, absent, 24, absent,  24, 32, 104, absent,    116,  40, 104, 112, 120, absent, absent,  48, 72},
    Layout{10, 32, 0,  8,              176, absent, 24, absent,  24, 32,  96, absent,    108,  40, 104, 112, 120, absent, absent,  48, 72},
    Layout{11, 40, 0, 16,              152,     56,  8,     16,  48, 32,  56,     68,     69,  72, 112, 120, 136,    184,    168,  48, 72},
    Layout{12, 40, 0, 72,              136,     56,  0,      8,   8,  0,  56, absent,     70,  68, 112, 120, 136,    192,    176,  40, 56},
    Layout{13, listed, listed, listed, 152, absent, 72, absent,   8,  0,  56, absent,     70,  68, 112, 120, 136,    200,    184,  40, 56},
};
// clang-format on

// The same in all of them.
inline constexpr int next_thread = 8;
inline constexpr int interpreter_of_thread = 16;
inline constexpr int type_of_object = 8;
inline constexpr int name_of_type = 24;
inline constexpr int size_of_object = 16;
inline constexpr int contents_of_bytes = 32;
inline constexpr int state_of_str = 32;

// In the list at the start of _PyRuntime.
inline constexpr int listed_free_threading = 16;
inline constexpr int listed_first_interpreter = 40;
inline constexpr int listed_next_interpreter = 64;
inline constexpr int listed_first_thread = 72;

// Values of a frame's state, and of its owner.
constexpr int executing_in(int minor_version) { return minor_version == 9 ? 1 : 0; }
inline constexpr int owned_by_generator = 1;
inline constexpr int owned_by_c_stack = 3;

}  // namespace rankstack::mca::language_python
