// A function for each name in the table. They are there as MPI_NAME and as PMPI_NAME, since Fortran's bindings and
// other tools call the second.
#include <utility>

#include "opal/pmpi/collectives.h"
#include "opal/pmpi/export.h"
#include "opal/pmpi/quick_poll.h"

namespace rankstack::pmpi {
namespace {

template <size_t... places>
[[gnu::always_inline]] inline int call_with(auto function, const auto& words,
                                            std::index_sequence<places...> /*unused*/) {
  return function(words[places]...);
}

template <Id id, Spelling spelling, class... Each>
[[gnu::always_inline]] inline int track(Each... each) {
  constexpr Function function = function_of(id);
  static_assert(std::string_view(function.letters.data()).size() == sizeof...(each));

  void* next = next_function(id, spelling).load(std::memory_order_relaxed);
  if (next == nullptr) [[unlikely]]
    next = find_next(id, spelling, __builtin_return_address(0));
  const auto real = reinterpret_cast<int (*)(Each...)>(next);

  constexpr bool is_shown = function.kind < Kind::free;
  Caller* caller = is_shown ? enter(__builtin_dwarf_cfa()) : nullptr;
  if (is_shown ? caller == nullptr : books == nullptr || !books->counts.is_open) [[unlikely]]
    return real(each...);

  std::array words{each...};
  const Arguments arguments{id, has_large_counts(spelling), words.data()};
  const auto call = [&]() __attribute__((always_inline)) {
    return call_with(real, words, std::index_sequence_for<Each...>());
  };
  int error = 0;
  if constexpr (function.kind <= Kind::probe) {
    error = track_message<id>(*caller, arguments, call);
  } else if constexpr (function.kind <= Kind::complete_any) {
    error = track_completion<id>(*caller, arguments, call);
  } else if constexpr (function.kind <= Kind::release) {
    error = track_request_call(*caller, arguments, call);
  } else if constexpr (is_shown) {
    error = track_scope_call<id>(*caller, arguments, call);
  } else {
    error = follow_handles<id>(arguments, call);
  }
  if (is_shown) leave(*caller);
  return error;
}

// So that the quick way need not save registers for this one.
template <Id id, Spelling spelling, class... Each>
[[gnu::noinline]] int track_apart(Each... each) {
  return track<id, spelling>(each...);
}

template <Id id, Spelling spelling, class... Each>
[[gnu::always_inline]] inline int wrap(Each... each) {
  if constexpr (id == Id::Test || id == Id::Testany) {
    const auto real = reinterpret_cast<int (*)(Each...)>(next_function(id, spelling).load(std::memory_order_relaxed));
    if (std::array words{each...}; real == nullptr || !is_quick_poll({id, false, words.data()}))
      return track_apart<id, spelling>(each...);
    std::array words{each...};
    return track_quick_poll<id>({id, false, words.data()}, [&]() __attribute__((always_inline)) {
      return call_with(real, words, std::index_sequence_for<Each...>());
    });
  } else {
    return track<id, spelling>(each...);
  }
}

}  // namespace

// clang-format off
#define WORDS_1(type) type a
#define WORDS_2(type) WORDS_1(type), type b
#define WORDS_3(type) WORDS_2(type), type c
#define WORDS_4(type) WORDS_3(type), type d
#define WORDS_5(type) WORDS_4(type), type e
#define WORDS_6(type) WORDS_5(type), type f
#define WORDS_7(type) WORDS_6(type), type g
#define WORDS_8(type) WORDS_7(type), type h
#define WORDS_9(type) WORDS_8(type), type i
#define WORDS_10(type) WORDS_9(type), type j
#define WORDS_12(type) WORDS_10(type), type k, type l
// clang-format on

#define WRAP(name, id, count, spelling) \
  RANKSTACK_EXPORT(name)(WORDS_##count(Word)) { return wrap<Id::id, Spelling::spelling>(WORDS_##count()); }
#define WRAP_plain(name, count) WRAP(MPI_##name, name, count, plain) WRAP(PMPI_##name, name, count, profiling)
#define WRAP_large(name, count) \
  WRAP_plain(name, count) WRAP(MPI_##name##_c, name, count, large) WRAP(PMPI_##name##_c, name, count, profiling_large)
#define WRAP_ROW(name, count, twin, ...) WRAP_##twin(name, count)

#ifndef __clang_analyzer__
RANKSTACK_MPI_FUNCTIONS(WRAP_ROW)
#else
// The analyzer would take ten minutes over the same few templates, so it gets a row for each way through them.
WRAP(MPI_Sendrecv_c, Sendrecv, 12, large)
WRAP(MPI_Isend, Isend, 7, plain)
WRAP(MPI_Improbe, Improbe, 6, plain)
WRAP(MPI_Waitsome, Waitsome, 5, plain)
WRAP(MPI_Testany, Testany, 5, plain)
WRAP(MPI_Start, Start, 1, plain)
WRAP(MPI_Igather, Igather, 9, plain)
WRAP(MPI_Comm_split, Comm_split, 4, plain)
WRAP(MPI_Win_lock, Win_lock, 4, plain)
WRAP(MPI_Comm_set_name, Comm_set_name, 2, plain)
#endif

}  // namespace rankstack::pmpi
