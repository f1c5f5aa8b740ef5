// librankstack-cupti.so, which NVIDIA's driver loads as it starts. It follows launches and synchronisations through
// CUPTI, with no lock and no system call after a thread's first launch.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "config.h"
#include "mca/probe/cuda/cupti_abi.h"
#include "mca/probe/cuda/launches.h"
#include "util/process/own_stack.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::mca::probe_cuda {

[[gnu::visibility("default")]] Launches launches asm("rankstack_cuda_launches_2");

namespace {

using cupti::Role;
using std::atomic_ref;

thread_local int own_thread;
// With CUDA_LAUNCH_BLOCKING, a kernel has finished when its launch returns.
bool are_launches_blocking;
// Launches on these only go into a graph.
std::array<std::atomic<uint64_t>, 16> captured_streams;

void replace_captured(uint64_t old_stream, uint64_t new_stream) {
  for (std::atomic<uint64_t>& place : captured_streams) {
    if (uint64_t expected = old_stream; place.compare_exchange_strong(expected, new_stream)) return;
  }
}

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
    const bool is_first = dropped.number == dropped.finished;
    const auto common = [is_first](uint64_t so_far, uint64_t added) { return is_first || so_far == added ? added : 0; };
    dropped = {.number = earlier,
               .context = common(dropped.context, launch.context),
               .stream = common(dropped.stream, launch.stream)};
  }

  launch.context = call.context;
  launch.stream = stream;
  launch.is_graph = is_graph;
  const char* kernel = !is_graph && call.kernel != nullptr ? call.kernel : "";
  const size_t length = strnlen(kernel, site.kernel.size() - 1);
  std::memcpy(site.kernel.data(), kernel, length);
  site.kernel[length] = '\0';
  site.registers = safe::cpu::registers_at_call();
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

bool is_lasting(int error) { return std::ranges::count(cupti::lasting_errors, error, &cupti::Error::number) != 0; }

// A program that handles the error and exits would otherwise get no report.
void tell_agent(bool has_failed) {
  void* agent = dlopen(AGENT_SONAME, RTLD_LAZY | RTLD_NOLOAD);
  if (void* tell = agent != nullptr ? dlsym(agent, "rankstack_note_gpu_failure") : nullptr)
    reinterpret_cast<void (*)(bool)>(tell)(has_failed);
}

void note_error(const cupti::CallbackData& call) {
  if (int none = 0; !atomic_ref(launches.error).compare_exchange_strong(none, *call.result)) return;
  safe::Text(launches.error_seen_by) << (call.function != nullptr ? call.function : "the driver");
  tell_agent(true);
}

bool is_launch(Role role) {
  return role == Role::launches || role == Role::launches_configured || role == Role::launches_graph;
}

const cupti::Function* function_of(uint32_t id) {
  const auto* found = std::ranges::find_if(
      cupti::functions, [&](const cupti::Function& each) { return each.id == id || each.per_thread_id == id; });
  return found != cupti::functions.end() ? found : nullptr;
}

void on_exit_of(Role role, uint64_t stream, const cupti::CallbackData& call) {
  const uint64_t number = *call.kept_until_exit;
  const bool is_refused = *call.result != 0;
  if (is_launch(role) && number != 0 && (is_refused || (are_launches_blocking && role != Role::launches_graph))) {
    atomic_ref(launches.ring[number % Launches::capacity].finished) = number;
  }
  if (role == Role::ends_capture) replace_captured(stream, 0);
  if (is_refused) return;
  if (role == Role::begins_capture) replace_captured(0, stream);
  if (role == Role::waits_for_context) note_finished(call.context, 0, number);
  if (role == Role::waits_for_stream) note_finished(call.context, stream, number);
}

// A reset alone is no recovery, since many a program makes one on its way out. A launch that is then accepted is.
void watch_for_recovery(const cupti::Function& function, uint64_t stream, const cupti::CallbackData& call) {
  *call.kept_until_exit = 0;
  if (call.is_exit == 0 || *call.result != 0) return;
  if (function.role == Role::resets) atomic_ref(launches.was_reset) = 1;
  if (!is_launch(function.role) || atomic_ref(launches.was_reset).exchange(0) == 0) return;
  launches.ring = {};
  launches.dropped = {};
  std::ranges::fill(captured_streams, 0);
  *call.kept_until_exit = note_launch(call, stream, function.role == Role::launches_graph);
  on_exit_of(function.role, stream, call);
  tell_agent(false);
  atomic_ref(launches.error) = 0;
}

void on_call(void* /*own*/, int /*domain*/, uint32_t id, const cupti::CallbackData* call) {
  // A launch that returns such an error may be its cause.
  if (call->is_exit != 0 && *call->result != 0 && is_lasting(*call->result)) return note_error(*call);
  const cupti::Function* function = function_of(id);
  if (function == nullptr) return;
  const uint64_t stream = stream_of(*function, id, *call);
  if (atomic_ref(launches.error).load(std::memory_order_relaxed) != 0)
    return watch_for_recovery(*function, stream, *call);
  if (call->is_exit != 0) return on_exit_of(function->role, stream, *call);

  if (!is_launch(function->role)) {
    *call->kept_until_exit = atomic_ref(launches.count).load();
  } else if (std::ranges::count(captured_streams, stream, [](const auto& each) { return each.load(); }) != 0) {
    *call->kept_until_exit = 0;
  } else {
    *call->kept_until_exit = note_launch(*call, stream, function->role == Role::launches_graph);
  }
}

// An older CUPTI refuses the numbers that it does not know.
void enable_callbacks(void* library, void* subscriber) {
  const auto enable = reinterpret_cast<cupti::EnableCallback>(dlsym(library, "cuptiEnableCallback"));
  const auto get_name = reinterpret_cast<cupti::GetCallbackName>(dlsym(library, "cuptiGetCallbackName"));
  constexpr uint32_t most_functions = 1024;
  for (uint32_t id = 1; id < most_functions && enable != nullptr && get_name != nullptr; ++id) {
    const char* name = nullptr;
    if (get_name(cupti::driver_domain, id, &name) != 0 || name == nullptr) continue;
    const auto is_its = [&](std::string_view family) { return std::string_view(name).starts_with(family); };
    if (function_of(id) == nullptr && std::ranges::none_of(cupti::watched_families, is_its)) continue;
    if (enable(1, subscriber, cupti::driver_domain, id) == 0) launches.is_following = 1;
  }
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
  const char* blocking = getenv("CUDA_LAUNCH_BLOCKING");
  are_launches_blocking = blocking != nullptr && blocking == std::string_view("1");
  if (void* subscriber = nullptr; subscribe != nullptr && subscribe(&subscriber, on_call, nullptr) == 0)
    enable_callbacks(library, subscriber);
  return 1;
}

}  // namespace rankstack::mca::probe_cuda
