#include "opal/node/survey.h"

#include <algorithm>
#include <cstring>

#include "util/process/process_state.h"

namespace rankstack::node {

using namespace std::chrono_literals;

Survey::Survey(std::string_view job, Note question, safe::Deadline deadline)
    : connection_(keeper_address(job).connect()) {
  if (connection_ && send(connection_.get(), question) == 0) read_roll(deadline);
}

Survey::Survey(safe::ScopedFd connection, safe::Deadline deadline) : connection_(std::move(connection)) {
  read_roll(deadline);
}

void Survey::read_roll(safe::Deadline deadline) {
  constexpr size_t most_ranks = 4096;
  std::vector<std::byte> bytes(sizeof header + most_ranks * sizeof(RollEntry));
  Attachments none;
  safe::wait_readable(connection_.get(), deadline);
  const long size = receive_message(connection_.get(), bytes, none);
  if (size < static_cast<long>(sizeof header)) return;
  std::memcpy(&header, bytes.data(), sizeof header);
  others.resize((size - sizeof header) / sizeof(RollEntry));
  std::copy_n(&bytes[sizeof header], others.size() * sizeof(RollEntry), reinterpret_cast<std::byte*>(others.data()));
}

bool Survey::collect(safe::Deadline deadline) {
  const auto is_running = [](const RollEntry& entry) { return entry.fate == record::Fate::running; };
  if (std::ranges::none_of(others, is_running)) return false;
  bool has_news = false;
  safe::wait_readable(connection_.get(), deadline.share(100, 5ms));
  while (auto sample = receive_request(connection_.get())) {
    const auto entry = std::ranges::find(others, key_of(*sample->request), &RollEntry::key);
    if (entry == others.end()) continue;
    others.erase(entry);
    samples.push_back(std::move(*sample));
    has_news = true;
  }
  return !deadline.passed() && std::ranges::any_of(others, [&](const RollEntry& entry) {
    return is_running(entry) && (has_news || process::state_of(entry.outer_pid).can_answer());
  });
}

void Survey::forget(ProcessKey key) {
  std::erase_if(others, [&](const RollEntry& entry) { return entry.key() == key; });
  std::erase_if(samples, [&](const Caller& sample) { return key_of(*sample.request) == key; });
}

}  // namespace rankstack::node
