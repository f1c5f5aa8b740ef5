// librankstack-cupti.so, which NVIDIA's driver loads as it starts. It follows launches and synchronisations through
// CUPTI, with no lock and no system call after a thread's first launch.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "config.h"
#include "mca/probe/cuda/cupti_abi.h"
#include "mca/probe/cuda/launches.h"
#include "util/process/own_stack.h"
#include "util/safe/strings.h"

namespace rankstack::mca::probe_cuda {

[[gnu::visibility("default")]] Launches launches asm("rankstack_cuda_launches_1");

namespace {

using cupti::Role;
using std::atomic_ref;

thread_local int own_thread;
// Launches then only go into a graph.
thread_local int open_captures;

int thread_id() { return own_thread != 0 ? own_thread : own_thread = gettid(); }

uint64_t word_at(const std::byte* place) {
  uint64_t word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

// Each thread's own stream has the same handle, so the thread is made a part of it.
uint64_t stream_of(const cupti::Function& function, uint32_t id, const cupti::CallbackData& call) {
  uint64_t stream = function.stream >= 0 ? word_at(call.arguments + function.stream) : 0;
  if (const auto* configuration = function.role == Role::launches_configured
                                      ? reinterpret_cast<const std::byte*>(word_at(call.arguments))
                                      : nullptr) {
    stream = word_at(configuration + cupti::stream_in_configuration);
  }
  if (stream == 0) stream = id == function.per_thread_id ? cupti::per_thread_stream : cupti::legacy_stream;
  return stream == cupti::per_thread_stream ? ~static_cast<uint64_t>(thread_id()) : stream;
}

[[gnu::noinline]] uint64_t note_launch(const cupti::CallbackData& call, uint64_t stream, bool is_graph) {
  const uint64_t number = ++atomic_ref(launches.count);
  Launch& launch = launches.ring[number % Launches::capacity];
  LaunchSite& site = launches.sites[number % Launches::capacity];
  const uint64_t earlier = atomic_ref(launch.number).exchange(0);
  if (earlier > atomic_ref(launch.finished).load()) {
    Launch& dropped = launches.dropped;
    const bool are_mixed = dropped.number != dropped.finished && dropped.stream != launch.stream;
    dropped = {.number = earlier, .context = launch.context, .stream = are_mixed ? 0 : launch.stream};
  }

  launch.context = call.context;
  launch.stream = stream;
  launch.thread = thread_id();
  launch.is_graph = is_graph;
  const char* kernel = !is_graph && call.kernel != nullptr ? call.kernel : "";
  const size_t length = strnlen(kernel, site.kernel.size() - 1);
  std::memcpy(site.kernel.data(), kernel, length);
  site.kernel[length] = '\0';
  site.registers = safe::cpu::registers_at_call(__builtin_frame_address(0));
  const uint64_t top = site.registers[safe::cpu::stack_pointer];
  site.stack_size = std::min(site.stack.size(), process::room_on_own_stack(top));
  safe::cpu::copy_unwatched(site.stack.data(), reinterpret_cast<const void*>(top), site.stack_size);
  atomic_ref(launch.number).store(number, std::memory_order_release);
  return number;
}

// Of the launches up to number `last`; on every stream if `stream` is 0.
void note_finished(uint64_t context, uint64_t stream, uint64_t last) {
  const auto mark = [&](Launch& launch) {
    const uint64_t number = atomic_ref(launch.number).load(std::memory_order_acquire);
    if (number == 0 || number > last || launch.context != context || (stream != 0 && launch.stream != stream)) return;
    atomic_ref(launch.finished).store(number, std::memory_order_relaxed);
  };
  std::ranges::for_each(launches.ring, mark);
  mark(launches.dropped);
}

// A program that handles the error and exits would otherwise get no report.
void note_error(int error, uint32_t id) {
  int none = 0;
  if (std::ranges::count(cupti::lasting_errors, error, &cupti::Error::number) == 0 ||
      !atomic_ref(launches.error).compare_exchange_strong(none, error)) {
    return;
  }
  launches.error_seen_by = id;
  void* agent = dlopen(AGENT_SONAME, RTLD_LAZY | RTLD_NOLOAD);
  if (void* tell = agent != nullptr ? dlsym(agent, "rankstack_note_gpu_failure") : nullptr)
    reinterpret_cast<void (*)()>(tell)();
}

bool is_launch(Role role) {
  return role == Role::launches || role == Role::launches_configured || role == Role::launches_graph;
}

void on_call(void* /*own*/, int /*domain*/, uint32_t id, const cupti::CallbackData* call) {
  const auto* function = std::ranges::find_if(
      cupti::functions, [&](const cupti::Function& each) { return each.id == id || each.per_thread_id == id; });
  if (function == cupti::functions.end() || atomic_ref(launches.error).load(std::memory_order_relaxed) != 0) return;
  const Role role = function->role;
  uint64_t& number = *call->kept_until_exit;
  if (call->is_exit == 0) {
    if (!is_launch(role)) number = atomic_ref(launches.count).load();
    if (is_launch(role))
      number =
          open_captures > 0 ? 0 : note_launch(*call, stream_of(*function, id, *call), role == Role::launches_graph);
    return;
  }

  if (role == Role::ends_capture && open_captures > 0) --open_captures;
  if (*call->result != 0) {
    // A launch that was refused has not run.
    if (is_launch(role) && number != 0) atomic_ref(launches.ring[number % Launches::capacity].finished) = number;
    return note_error(*call->result, function->id);
  }
  if (role == Role::begins_capture) ++open_captures;
  if (role == Role::waits_for_context) note_finished(call->context, 0, number);
  if (role == Role::waits_for_stream) note_finished(call->context, stream_of(*function, id, *call), number);
}

int is_cupti(dl_phdr_info* object, size_t /*size*/, void* /*unused*/) {
  return safe::is_library(object->dlpi_name, "libcupti") ? 1 : 0;
}

}  // namespace

// CUPTI takes one subscriber, so a program that has brought it along gets to keep it. The driver wants 1 in any case.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {  // NOLINT(readability-identifier-naming)
  if (dl_iterate_phdr(is_cupti, nullptr) != 0) return 1;
  void* library = nullptr;
  for (const char* name : {"libcupti.so", "libcupti.so.13", "libcupti.so.12"}) {
    if (library == nullptr) library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  }
  if (library == nullptr) return 1;
  const auto subscribe = reinterpret_cast<cupti::Subscribe>(dlsym(library, "cuptiSubscribe"));
  const auto enable = reinterpret_cast<cupti::EnableCallback>(dlsym(library, "cuptiEnableCallback"));
  void* subscriber = nullptr;
  if (subscribe == nullptr || enable == nullptr || subscribe(&subscriber, on_call, nullptr) != 0) return 1;
  // An older CUPTI refuses the functions that it does not know.
  for (const cupti::Function& function : cupti::functions) {
    for (const uint32_t id : {function.id, function.per_thread_id}) {
      if (id != 0) enable(1, subscriber, cupti::driver_domain, id);
    }
  }
  launches.is_following = 1;
  return 1;
}

}  // namespace rankstack::mca::probe_cuda
