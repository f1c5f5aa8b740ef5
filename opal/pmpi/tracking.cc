#include "opal/pmpi/tracking.h"

#include <unistd.h>

#include <span>

#include "opal/agent/safe/config.h"
#include "opal/pmpi/requests.h"
#include "util/safe/scoped_pages.h"

namespace rankstack::pmpi {
namespace {

std::atomic<void*> initializing_thread;
bool has_started;

}  // namespace

Initializing::Initializing() : is_nested(initializing_thread.exchange(__builtin_thread_pointer()) != nullptr) {}

Initializing::~Initializing() {
  if (!is_nested) initializing_thread = nullptr;
}

void prepare_tracking() {
  if (books != nullptr || !agent::config.is_on || !agent::config.tracks_calls) return;
  books = safe::map_for_good<Books>();
  agent::config.identity.books = reinterpret_cast<uint64_t>(books);
}

void start_tracking() {
  if (books == nullptr || std::exchange(has_started, true) || !recognize_library()) return;
  constexpr int thread_multiple = 3;
  int level = thread_multiple;
  services.query_thread(&level);
  books->counts.lets_all_threads_call = shortcuts.is_shared = level == thread_multiple;
  if (start_scopes() && start_datatypes() && start_accounts(books->scopes[world_scope].size) && SpareStatuses::start())
    start_following_threads();
}

void begin_finalizing() {
  Caller* caller = caller_of_this_thread();
  if (caller == nullptr || caller->finalizing_since != 0) return;
  caller->finalizing_since = read_call_clock();
  publish(*caller, caller->function, Stage::outside, caller->finalizing_since);
}

void stop_tracking() { stop_following_threads(); }

bool starts_helper_thread() {
  if (books == nullptr) return false;
  if (initializing_thread == __builtin_thread_pointer()) return true;
  const int thread = gettid();
  const auto is_in_call = [&](const Caller& caller) { return caller.thread == thread && caller.frame != 0; };
  return is_helper(*books, thread) ||
         std::ranges::any_of(std::span(books->callers).first(books->counts.callers), is_in_call);
}

void note_helper_thread() {
  const uint32_t place = take_place(books->counts.helpers, books->helpers.size());
  if (place < books->helpers.size()) books->helpers[place] = gettid();
}

}  // namespace rankstack::pmpi
