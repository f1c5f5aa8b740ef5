#include "opal/logs/placement/roles.h"

#include <algorithm>
#include <set>

#include "opal/logs/frames/stack_order.h"
#include "util/safe/cpu.h"
#include "util/safe/strings.h"

namespace rankstack::logs {
namespace {

enum class Answer : uint8_t { no, perhaps, yes };

bool is_libc(std::string_view module) {
  return safe::is_library(module, "libc") || safe::is_library(module, "libpthread");
}

// The frame after the signal's trampoline is the one that was interrupted. The log's libc may not be at hand, but
// its trampoline is always aligned and never exported.
Answer is_trampoline(const LogFrame& frame, BinaryFinder& finder) {
  for (const std::string_view name : {std::string_view(frame.symbol), std::string_view(frame.name)}) {
    if (name.starts_with("__restore_rt") || name.starts_with("__kernel_rt_sigreturn") ||
        name.starts_with("__kernel_sigtramp") || name.starts_with("for__signal_hand")) {
      return Answer::yes;
    }
  }
  const uint64_t shown = frame.address.value_or(frame.offset.value_or(0));
  const uint64_t address = frame.rule == AddressRule::adjusted ? safe::cpu::undo_adjustment(shown) : shown;
  if (frame.rule == AddressRule::exact || !frame.symbol.empty() || (frame.address && !frame.name.empty()) ||
      address == 0 || address % safe::cpu::signal_return_alignment != 0) {
    return Answer::no;
  }
  const uint64_t place = frame.offset ? *frame.offset + (address - shown) : address;
  const bool has_module = !frame.module.empty();
  for (const dwarf::Symbolizer* binary :
       has_module ? finder.find(frame.module, frame.build_id).binaries : finder.programs()) {
    if (is_signal_return(*binary, place)) return Answer::yes;
    if ((has_module || frame.address) && follows_call(*binary, place) == true) return Answer::no;
  }
  if (has_module && !safe::cpu::libc_has_signal_return)
    return frame.module.find("vdso") != std::string::npos ? Answer::perhaps : Answer::no;
  if (has_module) return is_libc(frame.module) ? Answer::yes : Answer::no;
  // Where BFD knows only the exported symbols, it names the trampoline for the one before it.
  return frame.name == "__sigaction" || frame.name == "killpg" ? Answer::yes : Answer::perhaps;
}

// What the stretch as a whole says about its frames.
struct Surroundings {
  std::set<uint64_t> faults;  // from glog's and Abseil's "PC:" lines; 0 where they did not know
  bool has_open_mpi_trampoline = false;
  size_t mixed_until = 0;  // if no frame comes apart from its number after this index, each had its own
};

bool has_only_address(const LogFrame& frame) { return frame.address && frame.module.empty() && !frame.offset; }

Role role_in_open_mpi(const LogFrame& frame, size_t index, const Surroundings& surroundings, Role by_order) {
  if (frame.mixing.is_number_in_doubt && index < surroundings.mixed_until) {
    return frame.mixing.may_be_first ? Role::either : Role::likely_after_call;
  }
  if (frame.number == 1 && surroundings.has_open_mpi_trampoline && by_order != Role::after_call) return Role::exact;
  return frame.mixing.is_number_in_doubt && by_order == Role::after_call ? Role::likely_after_call : by_order;
}

// Each process has its modules at addresses of its own, and only the first frame that it has in one can be its fault.
class FirstFrames {
 public:
  bool may_be_first(const LogFrame& frame) {
    constexpr uint64_t module_reach = 1 << 24;
    const uint64_t address = frame.address.value_or(0);
    // A program that is not position-independent has the same addresses in every process, and libc has the trampoline.
    if (address < uint64_t{1} << 32 || is_libc(frame.module)) return true;
    const auto same_load = std::ranges::find_if(firsts_, [&](const LogFrame* first) {
      const uint64_t other = first->address.value_or(0);
      const bool has_offsets = frame.symbol.empty() && first->symbol.empty();
      if (first->module != frame.module) return false;
      return has_offsets ? other - first->offset.value_or(0) == address - frame.offset.value_or(0)
                         : std::max(other, address) - std::min(other, address) < module_reach;
    });
    if (same_load != firsts_.end()) return (*same_load)->address == address;
    firsts_.push_back(&frame);
    return true;
  }

 private:
  std::vector<const LogFrame*> firsts_;
};

// These printers name the fault on a line of its own, and may then list it among the return addresses.
Role role_in_glog(const LogFrame& frame, const Surroundings& surroundings, Role by_order) {
  if (surroundings.faults.contains(frame.address.value_or(0))) return Role::exact;
  if (by_order != Role::either || surroundings.faults.empty()) return by_order;
  return surroundings.faults.contains(0) ? Role::exact : Role::after_call;
}

Role role_by_order(const LogFrame& frame, const LogFrame* before, BinaryFinder& finder) {
  const Answer follows_trampoline = before != nullptr ? is_trampoline(*before, finder) : Answer::no;
  // An inlined call repeats the address of its frame.
  const bool is_repeat = before != nullptr && before->address == frame.address && before->offset == frame.offset;
  if (frame.rule == AddressRule::adjusted) {
    return before == nullptr || is_repeat || follows_trampoline != Answer::no ? Role::exact : Role::inside_call;
  }
  if (frame.rule != AddressRule::returns || follows_trampoline == Answer::yes) return Role::exact;
  if (follows_trampoline == Answer::perhaps) return Role::either;
  // UCX may leave out the frames of its handler. For its own failures, the first frame is always its own.
  const bool is_handler = safe::is_library(frame.module, "libucs") || frame.name.starts_with("ucs_");
  if (frame.is_first_after_ucx_signal && !is_handler) return Role::exact;
  return before == nullptr || is_repeat ? Role::likely_after_call : Role::after_call;
}

// A prefix that changes from line to line, or a number that was lost, can part a trampoline from its successor.
void claim_trampolines(std::span<const LogFrame> frames, std::span<const LogFrame* const> predecessors,
                       BinaryFinder& finder, std::span<Role> roles) {
  const std::set<const LogFrame*> followed(predecessors.begin(), predecessors.end());
  for (size_t next = 1; next < frames.size(); ++next) {
    const LogFrame& frame = frames[next - 1];
    if (followed.contains(&frame) || frame.mixing.is_number_in_doubt || frames[next].rule != AddressRule::returns ||
        roles[next] == Role::exact || frames[next].number == 0 || is_trampoline(frame, finder) != Answer::yes) {
      continue;
    }
    roles[next] = predecessors[next] == nullptr ? Role::exact : Role::either;
  }
}

}  // namespace

std::vector<Role> find_roles(std::span<const LogFrame> frames, BinaryFinder& finder) {
  Surroundings surroundings;
  for (size_t index = 0; index < frames.size(); ++index) {
    const LogFrame& frame = frames[index];
    if (has_only_address(frame) && frame.rule == AddressRule::exact) {
      surroundings.faults.insert(frame.address.value_or(0));
    }
    if (frame.mixing.is_apart) surroundings.mixed_until = index + 1;
    if (frame.mixing.is_open_mpi && (frame.number == 0 || frame.mixing.is_number_in_doubt)) {
      surroundings.has_open_mpi_trampoline |= is_trampoline(frame, finder) == Answer::yes;
    }
  }

  const std::vector<const LogFrame*> predecessors = find_predecessors(frames);
  std::vector<Role> roles;
  FirstFrames first_frames;
  for (size_t index = 0; index < frames.size(); ++index) {
    const LogFrame& frame = frames[index];
    Role role = role_by_order(frame, predecessors[index], finder);
    if (frame.rule == AddressRule::returns && frame.mixing.is_open_mpi) {
      role = role_in_open_mpi(frame, index, surroundings, role);
      if (!first_frames.may_be_first(frame) && role == Role::either) role = Role::likely_after_call;
    } else if (frame.rule == AddressRule::returns && has_only_address(frame)) {
      role = role_in_glog(frame, surroundings, role);
    }
    roles.push_back(role);
  }
  claim_trampolines(frames, predecessors, finder, roles);
  return roles;
}

}  // namespace rankstack::logs
