// The MPI functions that are tracked. Each row has the name, the number of arguments, whether there is a twin for large
// counts (NAME_c), what the function does, and a letter for each argument:
//
//   n count     t datatype   p peer or root   g tag   (N T P G: the same of a receive's half, or at the root)
//   c communicator   w window   f file                (C W F: a pointer to one that is made or freed)
//   q request, or an array   k their number   r request by value   s status, or an array
//   b flag   i index, or an array   m their number    x name   l type of lock   a assertion   D pointer to a datatype
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// clang-format off
#define RANKSTACK_MPI_FUNCTIONS(ROW) \
  ROW(Send,                            6, large, send,             ".ntpgc") \
  ROW(Rsend,                           6, large, send,             ".ntpgc") \
  ROW(Ssend,                           6, large, synchronous_send, ".ntpgc") \
  ROW(Bsend,                           6, large, buffered_send,    ".ntpgc") \
  ROW(Recv,                            7, large, receive,          ".ntpgcs") \
  ROW(Sendrecv,                       12, large, exchange,         ".ntpg.NTPGcs") \
  ROW(Sendrecv_replace,                9, large, exchange,         ".ntpgPGcs") \
  ROW(Isend,                           7, large, send,             ".ntpgcq") \
  ROW(Irsend,                          7, large, send,             ".ntpgcq") \
  ROW(Issend,                          7, large, synchronous_send, ".ntpgcq") \
  ROW(Ibsend,                          7, large, buffered_send,    ".ntpgcq") \
  ROW(Irecv,                           7, large, receive,          ".ntpgcq") \
  ROW(Isendrecv,                      12, large, exchange,         ".ntpg.NTPGcq") \
  ROW(Isendrecv_replace,               9, large, exchange,         ".ntpgPGcq") \
  ROW(Send_init,                       7, large, send,             ".ntpgcq") \
  ROW(Rsend_init,                      7, large, send,             ".ntpgcq") \
  ROW(Ssend_init,                      7, large, synchronous_send, ".ntpgcq") \
  ROW(Bsend_init,                      7, large, buffered_send,    ".ntpgcq") \
  ROW(Recv_init,                       7, large, receive,          ".ntpgcq") \
  ROW(Probe,                           4, plain, probe,            "pgc.") \
  ROW(Iprobe,                          5, plain, probe,            "pgcb.") \
  ROW(Mprobe,                          5, plain, receive,          "pgc.s") \
  ROW(Improbe,                         6, plain, receive,          "pgcb.s") \
  ROW(Mrecv,                           5, large, other,            ".....") \
  ROW(Buffer_detach,                   2, large, other,            "..") \
  ROW(Wait,                            2, plain, complete_all,     "qs") \
  ROW(Waitall,                         3, plain, complete_all,     "kqs") \
  ROW(Waitany,                         4, plain, complete_any,     "kqis") \
  ROW(Waitsome,                        5, plain, complete_any,     "kqmis") \
  ROW(Test,                            3, plain, complete_all,     "qbs") \
  ROW(Testall,                         4, plain, complete_all,     "kqbs") \
  ROW(Testany,                         5, plain, complete_any,     "kqibs") \
  ROW(Testsome,                        5, plain, complete_any,     "kqmis") \
  ROW(Request_get_status,              3, plain, inspect,          "rb.") \
  ROW(Start,                           1, plain, start,            "q") \
  ROW(Startall,                        2, plain, start,            "kq") \
  ROW(Cancel,                          1, plain, cancel,           "q") \
  ROW(Request_free,                    1, plain, release,          "q") \
  ROW(Barrier,                         1, plain, barrier,          "c") \
  ROW(Bcast,                           5, large, from_root,        ".ntpc") \
  ROW(Scatter,                         8, large, from_root,        ".NT.ntpc") \
  ROW(Scatterv,                        9, large, collective,       ".......pc") \
  ROW(Gather,                          8, large, to_root,          ".nt.NTpc") \
  ROW(Gatherv,                         9, large, collective,       ".......pc") \
  ROW(Reduce,                          7, large, to_root,          "..nt.pc") \
  ROW(Allreduce,                       6, large, all_to_all,       "..nt.c") \
  ROW(Allgather,                       7, large, all_to_all,       "....ntc") \
  ROW(Allgatherv,                      8, large, collective,       ".......c") \
  ROW(Alltoall,                        7, large, all_to_all,       "....ntc") \
  ROW(Alltoallv,                       9, large, collective,       "........c") \
  ROW(Alltoallw,                       9, large, collective,       "........c") \
  ROW(Reduce_scatter,                  6, large, collective,       ".....c") \
  ROW(Reduce_scatter_block,            6, large, all_to_all,       "..nt.c") \
  ROW(Scan,                            6, large, collective,       "..nt.c") \
  ROW(Exscan,                          6, large, collective,       "..nt.c") \
  ROW(Neighbor_allgather,              7, large, collective,       "......c") \
  ROW(Neighbor_allgatherv,             8, large, collective,       ".......c") \
  ROW(Neighbor_alltoall,               7, large, collective,       "......c") \
  ROW(Neighbor_alltoallv,              9, large, collective,       "........c") \
  ROW(Neighbor_alltoallw,              9, large, collective,       "........c") \
  ROW(Ibarrier,                        2, plain, barrier,          "cq") \
  ROW(Ibcast,                          6, large, from_root,        ".ntpcq") \
  ROW(Iscatter,                        9, large, from_root,        ".NT.ntpcq") \
  ROW(Iscatterv,                      10, large, collective,       ".......pcq") \
  ROW(Igather,                         9, large, to_root,          ".nt.NTpcq") \
  ROW(Igatherv,                       10, large, collective,       ".......pcq") \
  ROW(Ireduce,                         8, large, to_root,          "..nt.pcq") \
  ROW(Iallreduce,                      7, large, all_to_all,       "..nt.cq") \
  ROW(Iallgather,                      8, large, all_to_all,       "....ntcq") \
  ROW(Iallgatherv,                     9, large, collective,       ".......cq") \
  ROW(Ialltoall,                       8, large, all_to_all,       "....ntcq") \
  ROW(Ialltoallv,                     10, large, collective,       "........cq") \
  ROW(Ialltoallw,                     10, large, collective,       "........cq") \
  ROW(Ireduce_scatter,                 7, large, collective,       ".....cq") \
  ROW(Ireduce_scatter_block,           7, large, all_to_all,       "..nt.cq") \
  ROW(Iscan,                           7, large, collective,       "..nt.cq") \
  ROW(Iexscan,                         7, large, collective,       "..nt.cq") \
  ROW(Ineighbor_allgather,             8, large, collective,       "......cq") \
  ROW(Ineighbor_allgatherv,            9, large, collective,       ".......cq") \
  ROW(Ineighbor_alltoall,              8, large, collective,       "......cq") \
  ROW(Ineighbor_alltoallv,            10, large, collective,       "........cq") \
  ROW(Ineighbor_alltoallw,            10, large, collective,       "........cq") \
  ROW(Comm_dup,                        2, plain, duplicate,        "cC") \
  ROW(Comm_dup_with_info,              3, plain, duplicate,        "c.C") \
  ROW(Comm_idup,                       3, plain, duplicate,        "cCq") \
  ROW(Comm_idup_with_info,             4, plain, duplicate,        "c.Cq") \
  ROW(Comm_split,                      4, plain, barrier,          "c..C") \
  ROW(Comm_split_type,                 5, plain, barrier,          "c...C") \
  ROW(Comm_create,                     3, plain, barrier,          "c.C") \
  ROW(Cart_create,                     6, plain, barrier,          "c....C") \
  ROW(Cart_sub,                        3, plain, barrier,          "c.C") \
  ROW(Graph_create,                    6, plain, barrier,          "c....C") \
  ROW(Dist_graph_create,               9, plain, barrier,          "c.......C") \
  ROW(Dist_graph_create_adjacent,     10, plain, barrier,          "c........C") \
  ROW(Intercomm_merge,                 3, plain, barrier,          "c.C") \
  ROW(Intercomm_create,                6, plain, join,             "c...gC") \
  ROW(Comm_create_group,               4, plain, join,             "c.gC") \
  ROW(Comm_spawn,                      8, plain, collective,       "....pc..") \
  ROW(Comm_spawn_multiple,             9, plain, collective,       ".....pc..") \
  ROW(Comm_accept,                     5, plain, collective,       "..pc.") \
  ROW(Comm_connect,                    5, plain, collective,       "..pc.") \
  ROW(Comm_set_name,                   2, plain, name,             "cx") \
  ROW(Comm_free,                       1, plain, free,             "C") \
  ROW(Comm_disconnect,                 1, plain, close,            "C") \
  ROW(Win_create,                      6, large, duplicate,        "....cW") \
  ROW(Win_allocate,                    6, large, duplicate,        "...c.W") \
  ROW(Win_allocate_shared,             6, large, duplicate,        "...c.W") \
  ROW(Win_create_dynamic,              3, plain, duplicate,        ".cW") \
  ROW(Win_set_name,                    2, plain, name,             "wx") \
  ROW(Win_fence,                       2, plain, collective,       ".w") \
  ROW(Win_lock,                        4, plain, lock,             "lpaw") \
  ROW(Win_lock_all,                    2, plain, lock,             "aw") \
  ROW(Win_unlock,                      2, plain, unlock,           "pw") \
  ROW(Win_unlock_all,                  1, plain, unlock,           "w") \
  ROW(Win_flush,                       2, plain, flush,            "pw") \
  ROW(Win_flush_all,                   1, plain, flush,            "w") \
  ROW(Win_flush_local,                 2, plain, flush,            "pw") \
  ROW(Win_flush_local_all,             1, plain, flush,            "w") \
  ROW(Win_start,                       3, plain, other,            "..w") \
  ROW(Win_complete,                    1, plain, other,            "w") \
  ROW(Win_wait,                        1, plain, other,            "w") \
  ROW(Win_free,                        1, plain, close,            "W") \
  ROW(File_open,                       5, plain, duplicate,        "cx..F") \
  ROW(File_close,                      1, plain, close,            "F") \
  ROW(File_set_size,                   2, plain, collective,       "f.") \
  ROW(File_preallocate,                2, plain, collective,       "f.") \
  ROW(File_set_info,                   2, plain, collective,       "f.") \
  ROW(File_set_view,                   6, plain, collective,       "f.....") \
  ROW(File_set_atomicity,              2, plain, collective,       "f.") \
  ROW(File_sync,                       1, plain, collective,       "f") \
  ROW(File_seek_shared,                3, plain, collective,       "f..") \
  ROW(File_read_all,                   5, large, collective,       "f.nt.") \
  ROW(File_write_all,                  5, large, collective,       "f.nt.") \
  ROW(File_read_at_all,                6, large, collective,       "f..nt.") \
  ROW(File_write_at_all,               6, large, collective,       "f..nt.") \
  ROW(File_read_ordered,               5, large, collective,       "f.nt.") \
  ROW(File_write_ordered,              5, large, collective,       "f.nt.") \
  ROW(File_iread_all,                  5, large, collective,       "f.ntq") \
  ROW(File_iwrite_all,                 5, large, collective,       "f.ntq") \
  ROW(File_iread_at_all,               6, large, collective,       "f..ntq") \
  ROW(File_iwrite_at_all,              6, large, collective,       "f..ntq") \
  ROW(File_read_all_begin,             4, large, collective,       "f.nt") \
  ROW(File_write_all_begin,            4, large, collective,       "f.nt") \
  ROW(File_read_at_all_begin,          5, large, collective,       "f..nt") \
  ROW(File_write_at_all_begin,         5, large, collective,       "f..nt") \
  ROW(File_read_ordered_begin,         4, large, collective,       "f.nt") \
  ROW(File_write_ordered_begin,        4, large, collective,       "f.nt") \
  ROW(File_read_all_end,               3, plain, collective,       "f..") \
  ROW(File_write_all_end,              3, plain, collective,       "f..") \
  ROW(File_read_at_all_end,            3, plain, collective,       "f..") \
  ROW(File_write_at_all_end,           3, plain, collective,       "f..") \
  ROW(File_read_ordered_end,           3, plain, collective,       "f..") \
  ROW(File_write_ordered_end,          3, plain, collective,       "f..") \
  ROW(Type_commit,                     1, plain, commit,           "D") \
  ROW(Type_dup,                        2, plain, commit,           ".D") \
  ROW(Type_free,                       1, plain, forget,           "D")
// clang-format on

namespace rankstack::pmpi {

enum class Kind : uint8_t {
  // Messages.
  send,
  synchronous_send,
  buffered_send,
  receive,
  exchange,
  probe,
  // Requests.
  complete_all,
  complete_any,
  inspect,
  start,
  cancel,
  release,
  // Collectives, by who must have come before a rank can leave.
  barrier,
  duplicate,  // a barrier that makes something with the same members
  all_to_all,
  from_root,
  to_root,
  collective,
  close,  // it frees its communicator, window or file
  // Others.
  join,  // it makes a communicator, but is no collective on one
  lock,
  unlock,
  flush,
  other,
  // These are only followed, and never shown as a call.
  free,
  name,
  commit,
  forget,
};

struct Function {
  // Arrays, since pointers would have to be relocated in every process that loads the agent.
  std::array<char, 32> name;
  std::array<char, 15> letters;
  Kind kind;

  // The place of that argument, or -1.
  constexpr int place_of(char letter) const {
    for (int place = 0; letters[place] != '\0'; ++place) {
      if (letters[place] == letter) return place;
    }
    return -1;
  }
  constexpr bool has(char letter) const { return place_of(letter) >= 0; }
  // Or '\0'.
  constexpr char first_of(std::string_view wanted) const {
    for (const char letter : wanted) {
      if (has(letter)) return letter;
    }
    return '\0';
  }
  constexpr bool is_persistent() const { return std::string_view(name.data()).ends_with("_init"); }
  constexpr bool polls() const { return has('b') || std::string_view(name.data()) == "MPI_Testsome"; }
};

// A row of the table.
enum class Id : uint8_t {
#define RANKSTACK_ID(name, ...) name,
  RANKSTACK_MPI_FUNCTIONS(RANKSTACK_ID)
#undef RANKSTACK_ID
};

inline constexpr auto functions = std::to_array<Function>({
#define RANKSTACK_FUNCTION(name, count, twin, kind, letters) {{"MPI_" #name}, {letters}, Kind::kind},
    RANKSTACK_MPI_FUNCTIONS(RANKSTACK_FUNCTION)
#undef RANKSTACK_FUNCTION
});

static_assert(functions.size() <= 256);

constexpr const Function& function_of(Id id) { return functions[static_cast<size_t>(id)]; }

}  // namespace rankstack::pmpi
