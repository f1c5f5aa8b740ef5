// The two components by which stock Open MPI loads the agent. They are one file under two names. The backtrace
// component is opened early, also by MPI_Session_init and by tools; the hook component hears of MPI_Init and
// MPI_Finalize. Nothing is linked to Open MPI, so one binary serves every version.
#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "opal/agent/plugin_interface.h"
#include "opal/ompi/abi.h"
#include "util/safe/mappings.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::ompi {
namespace {

// Calls through this file's own import slots reach what the program's calls would have reached. An address from
// dlsym or from & may be that of a non-PIE program's stub, which leads back to the agent once it is rebound.
constexpr agent::NextFunctions real_functions{
    [](auto... arguments) { return pthread_create(arguments...); },
    [](auto... arguments) { return sigaction(arguments...); },
    [](auto... arguments) { return signal(arguments...); },
    [](auto... arguments) { return sysv_signal(arguments...); },
    [](int status) { _exit(status); },
};

const agent::PluginInterface* the_agent;
bool is_agent_in_front;

// This file may be reached through a link, so the agent is looked for from where it really is.
void* load_agent() {
  safe::Path self;
  safe::write_file_mapped_at(reinterpret_cast<uint64_t>(&load_agent), self);
  if (self.view().empty()) return nullptr;
  const safe::Path library(safe::folder_of(safe::folder_of(self.view())), "/" AGENT_SONAME);
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  return handle != nullptr ? dlsym(handle, agent::plugin_symbol) : nullptr;
}

bool find_agent() {
  if (the_agent != nullptr) return true;
  void* found = dlsym(RTLD_DEFAULT, agent::plugin_symbol);
  is_agent_in_front = found != nullptr;
  const auto* candidate = static_cast<const agent::PluginInterface*>(is_agent_in_front ? found : load_agent());
  // An agent of another release that was preloaded does the job by itself.
  if (candidate != nullptr && std::strcmp(candidate->version, PACKAGE_VERSION) == 0) the_agent = candidate;
  return the_agent != nullptr;
}

// Python may have loaded Open MPI with RTLD_LOCAL, so its symbols are looked up from the code that called.
class OpenMpi {
 public:
  explicit OpenMpi(void* caller) {
    Dl_info library;
    if (dladdr(caller, &library) != 0) handle_ = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }
  OpenMpi(const OpenMpi&) = delete;
  OpenMpi& operator=(const OpenMpi&) = delete;
  ~OpenMpi() {
    if (handle_ != nullptr) dlclose(handle_);
  }

  // The global one comes first: a program has its own copy of each variable that it uses.
  template <class Pointer>
  Pointer symbol(const char* name) const {
    void* found = dlsym(RTLD_DEFAULT, name);
    return reinterpret_cast<Pointer>(found != nullptr || handle_ == nullptr ? found : dlsym(handle_, name));
  }

  // -1 if there is no such variable.
  int find_variable(const char* name) const {
    const auto find = symbol<FindVariable>("mca_base_var_find_by_name");
    int index = -1;
    return find != nullptr && find(name, &index) == success ? index : -1;
  }

  const char* string_variable(const char* name) const {
    const auto get = symbol<GetVariable>("mca_base_var_get_value");
    const char** storage = nullptr;
    const int index = find_variable(name);
    return index >= 0 && get(index, static_cast<void*>(&storage), nullptr, nullptr) == success ? *storage : nullptr;
  }

 private:
  void* handle_ = nullptr;
};

// Every parameter is a string to Open MPI, which would stop the job at a bad number. The agent checks them.
void declare(const OpenMpi& library, const rankstack_parameter& parameter) {
  static std::array<const char*, 256> storage;
  static size_t used;
  const auto add = library.symbol<RegisterVariable>("mca_base_var_register");
  if (add == nullptr || used == storage.size() || library.find_variable(parameter.name) >= 0) return;
  storage[used] = parameter.default_value;
  add("opal", "opal", nullptr, parameter.name + std::strlen("opal_"), parameter.help, string_type, nullptr, 0, 0,
      level_3, read_only_scope, static_cast<void*>(&storage[used++]));
}

int register_parameters() {
  if (!find_agent()) return not_available;
  const OpenMpi library(__builtin_return_address(0));
  const bool is_ompi_info = std::strcmp(program_invocation_short_name, "ompi_info") == 0;
  the_agent->for_each_parameter(is_ompi_info,
                                [&](const rankstack_parameter& parameter) { declare(library, parameter); });
  return success;
}

void start(void* caller) {
  if (!find_agent()) return;
  the_agent->start(OpenMpi(caller).string_variable("mca_base_override_param_file"),
                   is_agent_in_front ? nullptr : &real_functions);
}

// mpirun and ompi_info open it too, and are left as they are.
int open_backtrace() {
  if (getenv("PMIX_RANK") != nullptr) start(__builtin_return_address(0));
  return success;
}

void at_start_of_init(int /*argc*/, char** /*argv*/, int /*requested*/, int* /*provided*/) {
  start(__builtin_return_address(0));
  if (find_agent()) the_agent->enter_mpi();
}

void at_end_of_init(int /*argc*/, char** /*argv*/, int /*requested*/, int* /*provided*/) {
  if (!find_agent()) return;
  const OpenMpi library(__builtin_return_address(0));
  const auto get_size = library.symbol<CommunicatorSize>("PMPI_Comm_size");
  void* world = library.symbol<void*>("ompi_mpi_comm_world");
  int size = 0;
  if (get_size != nullptr && world != nullptr) get_size(world, &size);
  the_agent->finish_start(size == 1);
}

void at_start_of_finalize() {
  if (find_agent()) the_agent->begin_leaving_mpi();
}

// By the time of the hook for the end of MPI_Finalize, components have been closed.
int close_hook() {
  if (find_agent()) the_agent->leave_mpi();
  return success;
}

}  // namespace

extern "C" {

[[gnu::visibility("default")]] constinit BacktraceComponent mca_backtrace_rankstack_component{
    .base = {.project = {"opal"},
             .framework = {"backtrace"},
             .framework_version = {2, 0, 0},
             .open = open_backtrace,
             .register_parameters = register_parameters}};

[[gnu::visibility("default")]] constinit HookComponent mca_hook_rankstack_component{
    .base = {.project = {"ompi"},
             .framework = {"hook"},
             .framework_version = {1, 0, 0},
             .close = close_hook,
             .register_parameters = register_parameters},
    .init_top_post_opal = at_start_of_init,
    .init_bottom = at_end_of_init,
    .finalize_top = at_start_of_finalize};
}

}  // namespace rankstack::ompi
