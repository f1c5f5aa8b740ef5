#include "opal/logs/records/hang_remarks.h"

#include <algorithm>

#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

std::vector<int> parse_cycle(std::string_view text) {
  std::vector<int> ranks;
  while (!text.empty()) {
    if (const auto rank = safe::parse_number<int>(safe::take_word(text))) ranks.push_back(*rank);
  }
  // The first is there twice.
  if (!ranks.empty()) ranks.pop_back();
  return ranks;
}

// The place is set apart by three spaces or more.
record::Told::Call parse_call(const Remark& remark) {
  std::string_view rest = remark.text;
  record::Told::Call call{remark.ranks, std::string(safe::take_field(rest, " "))};
  const size_t gap = rest.rfind("   ");
  if (gap != std::string_view::npos && rest.back() >= '0' && rest.back() <= '9' &&
      rest.find(':', gap) != std::string_view::npos) {
    call.place = safe::trim(rest.substr(gap));
    rest = rest.substr(0, gap);
  }
  call.details = safe::trim(rest);
  return call;
}

}  // namespace

void take_of_hang(const Remark& remark, int64_t time_us, record::Record& record) {
  using enum Remark::Kind;
  record::Told& told = record.told;
  if (remark.kind == alarm) record.alarm = {remark.size.value_or(0), remark.text.starts_with("ending"), time_us};
  if (remark.kind == follows_alarm) record.follows_alarm = true;
  if (remark.kind == hang) told.summary = remark.text;
  if (remark.kind == cycle) told.cycle = parse_cycle(remark.text);
  if (remark.kind == call && !remark.ranks.empty()) told.calls.push_back(parse_call(remark));
  if (remark.kind == hang_ranks) {
    told.kind = remark.text;
    told.ranks = remark.ranks;
    std::ranges::sort(told.ranks);
  }
}

}  // namespace rankstack::logs
