#include "opal/pmpi/library.h"

#include <dlfcn.h>

#include <algorithm>

#include "opal/agent/interpose.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::pmpi {
namespace {

constexpr Abi mpich{.handle_size = 4,
                    .handle_mask = UINT32_MAX,
                    .any_source = -2,
                    .no_process = -1,
                    .exclusive_lock = 234,
                    .no_check = 1024,
                    .no_status = 1,
                    .status_size = 20,
                    .source_in_status = 8,
                    .world = 0x44000000,
                    .self = 0x44000001,
                    .no_communicator = 0x04000000,
                    .no_request = 0x2c000000,
                    .done_mask = 0xfc000000,
                    .done_request = 0x6c000000};

// Its handles are the addresses of variables.
constexpr Abi open_mpi{.handle_size = sizeof(Word),
                       .handle_mask = UINTPTR_MAX,
                       .any_source = -1,
                       .no_process = -2,
                       .exclusive_lock = 1,
                       .no_check = 1,
                       .no_status = 0,
                       .status_size = largest_status,
                       .source_in_status = 0,
                       .done_mask = UINTPTR_MAX};

const void* the_init;
std::atomic<bool> has_two_libraries;

safe::FixedText<48> name_of(Id id, Spelling spelling) {
  return safe::FixedText<48>(spelling >= Spelling::profiling ? "P" : "", function_of(id).name.data(),
                             has_large_counts(spelling) ? "_c" : "");
}

int missing_function() { return no_mpi; }

class Library {
 public:
  explicit Library(const void* function) {
    if (dladdr(function, &file_) != 0) handle_ = dlopen(file_.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() {
    if (handle_ != nullptr) dlclose(handle_);
    dlerror();
  }

  void* find(const char* name) const { return handle_ != nullptr ? dlsym(handle_, name) : nullptr; }

  template <class Pointer>
  bool find(const char* name, Pointer& function) const {
    return (function = reinterpret_cast<Pointer>(find(name))) != nullptr;
  }

  // A program has its own copy of each variable that it uses.
  Word variable(const char* name) const {
    void* copy = dlsym(RTLD_DEFAULT, name);
    return reinterpret_cast<Word>(copy != nullptr ? copy : find(name));
  }

  // Itself, and not a library behind it: one that translates between interfaces passes on even the version.
  bool defines(const char* name) const {
    Dl_info file;
    return dladdr(find(name), &file) != 0 && file.dli_fbase == file_.dli_fbase;
  }

  bool has_version(std::string_view start) const {
    std::array<char, 8192> version{};
    int length = 0;
    int (*get)(char*, int*) = nullptr;
    // Each MPI can also be built with the standard's own interface.
    return safe::base_name(file_.dli_fname).find("abi") == std::string_view::npos &&
           find("PMPI_Get_library_version", get) && get(version.data(), &length) == 0 &&
           std::string_view(version.data()).starts_with(start);
  }

 private:
  Dl_info file_{};
  void* handle_ = nullptr;
};

bool find_services(const Library& library) {
  return library.find("PMPI_Query_thread", services.query_thread) &&
         library.find("PMPI_Comm_rank", services.comm_rank) && library.find("PMPI_Comm_size", services.comm_size) &&
         library.find("PMPI_Comm_test_inter", services.comm_test_inter) &&
         library.find("PMPI_Comm_group", services.comm_group) &&
         library.find("PMPI_Comm_remote_group", services.comm_remote_group) &&
         library.find("PMPI_Group_size", services.group_size) &&
         library.find("PMPI_Group_translate_ranks", services.group_translate_ranks) &&
         library.find("PMPI_Group_free", services.group_free) && library.find("PMPI_Type_size_x", services.type_size) &&
         library.find("PMPI_Test_cancelled", services.test_cancelled);
}

// Now, since a look-up takes the loader's lock.
void find_all_next(const Library& library) {
  for (size_t row = 0; row < functions.size(); ++row) {
    for (size_t column = 0; column < next_functions[row].size(); ++column) {
      const auto spelling = static_cast<Spelling>(column);

      if (has_large_counts(spelling) && abi.handle_size != mpich.handle_size) continue;
      const auto name = name_of(static_cast<Id>(row), spelling);
      void* next = dlsym(RTLD_NEXT, name.c_str());
      next_functions[row][column] = next != nullptr ? next : library.find(name.c_str());
    }
  }
}

}  // namespace

bool recognize_library() {
  if (has_two_libraries) return false;
  const Library library(the_init);
  if (library.defines("ompi_mpi_init") &&
      (library.has_version("Open MPI v4.") || library.has_version("Open MPI v5."))) {
    abi = open_mpi;
    abi.world = library.variable("ompi_mpi_comm_world");
    abi.self = library.variable("ompi_mpi_comm_self");
    abi.no_communicator = library.variable("ompi_mpi_comm_null");
    abi.no_request = library.variable("ompi_request_null");
    abi.done_request = library.variable("ompi_request_empty");
    library.find("PMPI_Type_f2c", services.type_f2c);
  } else if (library.defines("MPIR_Dup_fn") && library.has_version("MPICH Version:")) {
    abi = mpich;
  } else {
    return false;
  }
  find_all_next(library);
  return abi.world != 0 && abi.no_request != 0 && find_services(library);
}

void* find_next(Id id, Spelling spelling, const void* caller) {
  void* next = agent::find_in_mpi(name_of(id, spelling).c_str(), caller);
  if (next == nullptr) return reinterpret_cast<void*>(missing_function);
  if (!has_two_libraries) next_function(id, spelling) = next;
  return next;
}

bool note_library(const void* init, bool is_nested) {
  // A tool's MPI_Init leads to the same library as the PMPI_Init that it calls.
  const void* real = Library(init).find("PMPI_Init");
  if (real == nullptr) real = init;
  if (!is_nested && the_init != nullptr && the_init != real) {
    has_two_libraries = true;
    for (auto& row : next_functions) std::ranges::fill(row, nullptr);
  }
  the_init = real;
  return !has_two_libraries;
}

}  // namespace rankstack::pmpi
