#include "opal/logs/roles.h"

#include <set>

#include "opal/logs/stack_order.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

enum class Answer : uint8_t { no, perhaps, yes };

// The frame after the signal's trampoline is the one that was interrupted. The log's libc may not be at hand, but
// its trampoline is always aligned and never exported.
Answer is_trampoline(const LogFrame& frame, BinaryFinder& finder) {
  for (const std::string_view name : {std::string_view(frame.symbol), std::string_view(frame.name)}) {
    if (name.starts_with("__restore_rt") || name.starts_with("__kernel_")) return Answer::yes;
  }
  const uint64_t past = frame.rule == AddressRule::adjusted ? 1 : 0;
  const uint64_t address = frame.address.value_or(frame.offset.value_or(0)) + past;
  if (frame.rule == AddressRule::exact || !frame.symbol.empty() || address % 16 != 0) return Answer::no;
  if (frame.module.empty()) return Answer::perhaps;

  const uint64_t place = frame.offset ? *frame.offset + past : address;
  for (const dwarf::Symbolizer* binary : finder.find(frame.module, frame.build_id).binaries) {
    if (is_signal_return(*binary, place)) return Answer::yes;
    if (follows_call(*binary, place) == true) return Answer::no;
  }
  const std::string_view name = safe::base_name(frame.module);
  const bool is_libc = name.starts_with("libc.") || name.starts_with("libc-") || name.starts_with("libpthread");
  return is_libc && frame.name.empty() ? Answer::yes : Answer::no;
}

Role role_of(const LogFrame& frame, const LogFrame* before, BinaryFinder& finder) {
  const Answer follows_trampoline = before != nullptr ? is_trampoline(*before, finder) : Answer::no;
  // An inlined call repeats the address of its frame.
  const bool is_repeat = before != nullptr && before->address == frame.address && before->offset == frame.offset;
  if (frame.rule == AddressRule::adjusted) {
    return before == nullptr || is_repeat || follows_trampoline != Answer::no ? Role::exact : Role::inside_call;
  }
  if (frame.rule != AddressRule::returns) return Role::exact;
  if (frame.is_in_doubt || follows_trampoline == Answer::perhaps) return Role::either;
  if (follows_trampoline == Answer::yes) return Role::exact;
  return before == nullptr || is_repeat ? Role::likely_after_call : Role::after_call;
}

}  // namespace

std::vector<Role> find_roles(std::span<const LogFrame> frames, BinaryFinder& finder) {
  const std::vector<const LogFrame*> predecessors = find_predecessors(frames);
  std::vector<Role> roles;
  // glog names the fault on a line of its own, and may then list it among the return addresses.
  std::set<uint64_t> faults;
  for (size_t index = 0; index < frames.size(); ++index) {
    const LogFrame& frame = frames[index];
    const bool has_only_address = frame.address && frame.module.empty() && !frame.offset;
    if (has_only_address && frame.rule == AddressRule::exact) faults.insert(*frame.address);
    roles.push_back(role_of(frame, predecessors[index], finder));
    if (has_only_address && frame.rule == AddressRule::returns && !faults.empty()) {
      roles.back() = faults.contains(*frame.address) ? Role::exact : roles.back();
      if (roles.back() == Role::either && !faults.contains(0)) roles.back() = Role::after_call;
    }
  }
  return roles;
}

}  // namespace rankstack::logs
