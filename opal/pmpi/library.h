// The MPI that the process has: where its functions are, and what its handles and constants look like. Every MPI passes
// each argument in one word, so nothing here needs its header.
#pragma once

#include <atomic>

#include "opal/pmpi/safe/functions.h"
#include "opal/pmpi/safe/handle_table.h"

namespace rankstack::pmpi {

// What differs between the binary interfaces.
struct Abi {
  size_t handle_size;  // of all but a file, which is a pointer in each
  Word handle_mask;
  int any_source;
  int no_process;
  int exclusive_lock;
  int no_check;
  Word no_status;
  size_t status_size;
  size_t source_in_status;  // the tag follows
  Word world;
  Word self;
  Word no_communicator;
  Word no_request;
  // A request whose masked handle is this was complete at once, and is shared by all such.
  Word done_mask;
  Word done_request;

  // In a few moves, where memcpy would be a call.
  [[gnu::always_inline]] void copy_handles(Word array, size_t count, void* into) const {
    const auto copy = [&](size_t offset, size_t size) __attribute__((always_inline)) {
      __builtin_memcpy(static_cast<char*>(into) + offset, reinterpret_cast<const char*>(array) + offset, size);
    };
    const size_t size = count * handle_size;
    if (size >= 32) {
      for (size_t offset = 0; offset + 32 < size; offset += 32) {
        copy(offset, 32);
        asm("" : "+r"(offset));
      }
      copy(size - 32, 32);
    } else if (size >= 8) {
      copy(0, 8), copy(size - 8, 8);
      if (size > 16) copy(8, 8), copy(size - 16, 8);
    } else if (size != 0) {
      copy(0, 4);
    }
  }

  Word handle_at(Word array, size_t index = 0) const {
    return handle_size == sizeof(Word) ? reinterpret_cast<const Word*>(array)[index]
                                       : reinterpret_cast<const uint32_t*>(array)[index];
  }
};

inline constexpr int any_tag = -1;
inline constexpr size_t largest_status = 24;

// Whether a call was refused for its arguments, and so did nothing. Those classes of error come first in each MPI.
inline bool is_refusal(int error) { return (error & 0x7f) >= 1 && (error & 0x7f) <= 13; }

// The local functions that tracking calls. They get only handles that MPI has accepted or made.
struct Services {
  int (*query_thread)(int*);
  int (*comm_rank)(Word, int*);
  int (*comm_size)(Word, int*);
  int (*comm_test_inter)(Word, int*);
  int (*comm_group)(Word, Word*);
  int (*comm_remote_group)(Word, Word*);
  int (*group_size)(Word, int*);
  int (*group_translate_ranks)(Word, int, const int*, Word, int*);
  int (*group_free)(Word*);
  int (*type_size)(Word, int64_t*);
  int (*test_cancelled)(Word, int*);
  Word (*type_f2c)(int);  // only Open MPI's
};

inline Abi abi;
inline Services services;

// The names that a row of the table has.
enum class Spelling : uint8_t { plain, large, profiling, profiling_large };
constexpr bool has_large_counts(Spelling spelling) {
  return spelling == Spelling::large || spelling == Spelling::profiling_large;
}

// What a call returns that came by a weak reference, in a process that has no MPI: Open MPI's MPI_ERR_OTHER.
inline constexpr int no_mpi = 16;

inline std::array<std::array<std::atomic<void*>, 4>, functions.size()> next_functions;

inline std::atomic<void*>& next_function(Id id, Spelling spelling) {
  return next_functions[static_cast<size_t>(id)][static_cast<size_t>(spelling)];
}

// What a call from `caller` would reach without the agent; never null.
void* find_next(Id id, Spelling spelling, const void* caller);

// Before each MPI_Init, which may be within that of another tool. Returns false once the process has two libraries with
// MPI's functions, such as an MPI and a module's own stand-ins; from then on, each call is looked up from where it
// comes.
bool note_library(const void* init, bool is_nested);

// After it. Returns whether the MPI is one of those that are known, and fills in all of the above if so.
bool recognize_library();

}  // namespace rankstack::pmpi
