#include "opal/capture/stacks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "mca/backtrace/return_address.h"
#include "mca/base/selection.h"
#include "mca/host/host.h"
#include "util/process/isolated.h"

namespace rankstack::capture {
namespace {

struct Unfinished {
  const Target* target;
  Thread* thread;
};

bool has_caller(const RawStack& stack) { return stack.frames.size() > 1; }

RawStack to_raw_stack(const mca::StackTrace& trace) {
  return {{trace.frames().begin(), trace.frames().end()}, trace.depth(), {}, {}};
}

struct FrameCollector : rankstack_frames {
  FrameCollector()
      : rankstack_frames{[](rankstack_frames* self, uint64_t pc, uint64_t sp, unsigned flags) {
          return static_cast<FrameCollector*>(self)->trace.add(pc, sp, flags);
        }} {}

  mca::StackTrace trace;
};

// How a stack comes back from the process that a component ran in: this, the frames, and the reason.
struct PackedHeader {
  size_t frame_count;
  size_t reason_size;
  size_t depth;
};

void pack(const mca::StackTrace& trace, std::string_view reason, std::string& bytes) {
  const PackedHeader header{trace.frames().size(), reason.size(), trace.depth()};
  bytes.append(reinterpret_cast<const char*>(&header), sizeof header);
  bytes.append(reinterpret_cast<const char*>(trace.frames().data()), trace.frames().size_bytes());
  bytes.append(reason);
}

RawStack unpack(std::string_view& bytes) {
  const auto take = [&](void* into, size_t size) { bytes.remove_prefix(bytes.copy(static_cast<char*>(into), size)); };
  PackedHeader header{};
  take(&header, sizeof header);
  RawStack stack{std::vector<mca::RawFrame>(header.frame_count),
                 static_cast<uint32_t>(header.depth),
                 {},
                 std::string(header.reason_size, '\0')};
  take(stack.frames.data(), header.frame_count * sizeof(mca::RawFrame));
  take(stack.stopped.data(), header.reason_size);
  return stack;
}

std::string unwind_all(const mca::Host& host, std::span<const Unfinished> threads) {
  std::string bytes;
  if (!host.query().empty()) return bytes;
  for (const auto [target, thread] : threads) {
    FrameCollector frames;
    const mca::Subject subject = target->subject();
    const char* reason =
        host.operations<rankstack_backtrace>().unwind(&host, &subject, thread->state.registers.data(), &frames);
    frames.trace.finish();
    pack(frames.trace, reason != nullptr ? reason : "", bytes);
  }
  return bytes;
}

void offer(Thread& thread, RawStack stack, std::string_view unwinder) {
  if (!thread.stack.unwinder.empty() && stack.frames.size() <= thread.stack.frames.size()) return;
  thread.stack = std::move(stack);
  thread.stack.unwinder = unwinder;
}

void offer_held_stacks(std::span<Target* const> targets, std::string_view unwinder) {
  for (Target* target : targets) {
    if (target->is_held() && unwinder == target->request.held_by.data() && !has_caller(target->threads.front().stack)) {
      offer(target->threads.front(), held_stack(*target), unwinder);
    }
  }
}

// Returns how the component failed, if it did.
std::string offer_unwound(std::span<const Unfinished> threads, const mca::Host& host, std::string_view unwinder,
                          safe::Deadline deadline) {
  const auto result = process::run_isolated([&] { return unwind_all(host, threads); }, deadline);
  std::string_view bytes = result.output;
  for (auto next = threads.begin(); next != threads.end() && !bytes.empty(); ++next)
    offer(*next->thread, unpack(bytes), unwinder);
  return result.failure;
}

// Those of the hook through which an abort or an exit came.
void drop_agent_frames(const Target& target, RawStack& stack) {
  const process::Module* agent = target.space.module_at(stack.frames[0].pc);
  const auto first = std::ranges::find_if(stack.frames, [&](const mca::RawFrame& frame) {
    return target.space.module_at(frame.lookup_address()) != agent;
  });
  if (first != stack.frames.end()) stack.drop_innermost(first->depth);
}

void add_finishing_touches(const Target& target, Thread& thread) {
  RawStack& stack = thread.stack;
  if (!thread.is_captured()) {
    stack.stopped = "it was running, and could not be captured";
  } else if (stack.unwinder.empty()) {
    const uint64_t pc = thread.state.registers[safe::cpu::program_counter];
    stack = {{{.pc = pc, .flags = RANKSTACK_FRAME_EXACT}}, 1, {}, "no selected backtrace component could unwind it"};
  }
  for (mca::RawFrame& frame : stack.frames) {
    if (mca::is_signal_return(target.space, frame.pc)) {
      frame.flags |= RANKSTACK_FRAME_SIGNAL_RETURN | RANKSTACK_FRAME_EXACT;
    }
  }
  if (&thread != target.threads.data() || !target.is_held() || stack.frames.empty()) return;
  // A breakpoint instruction, unlike a fault, has already run.
  const record::Event& event = target.request.event;
  if (event.signal.number == SIGTRAP && event.signal.code == SI_KERNEL) stack.frames[0].flags = 0;
  if (event.fate != record::Fate::crash) drop_agent_frames(target, stack);
}

}  // namespace

RawStack held_stack(const Target& target) {
  RawStack stack = to_raw_stack(target.request.held_frames);
  if (target.request.held_broke_off) stack.stopped = mca::unwinder_broke_off;
  // In-process unwinders follow whatever lies on a smashed stack.
  const auto untrusted = std::ranges::find_if(stack.frames, [&](const mca::RawFrame& frame) {
    return (frame.flags & RANKSTACK_FRAME_EXACT) == 0 && !mca::is_return_address(target.space, frame.pc);
  });
  if (untrusted != stack.frames.end()) {
    stack.depth = untrusted->depth;
    stack.frames.erase(untrusted, stack.frames.end());
    stack.stopped = mca::untrusted_return_address;
  }
  return stack;
}

void find_stacks(std::span<Target* const> targets, const mca::Parameters& parameters, safe::Deadline deadline,
                 std::vector<std::string>& notes) {
  std::vector<Unfinished> unfinished;
  for (Target* target : targets) {
    for (Thread& thread : target->threads) {
      if (thread.is_captured()) unfinished.push_back({target, &thread});
    }
  }

  const mca::Selection selection(parameters.text(mca::declared::backtrace));
  for (const mca::Component& component : parameters.registry().of("backtrace")) {
    if (unfinished.empty() || !selection.includes(component.name())) continue;
    if (component.reporter_half == nullptr) {
      offer_held_stacks(targets, component.name());
    } else if (const std::string failure =
                   offer_unwound(unfinished, mca::Host(parameters, component), component.name(), deadline.share(50));
               !failure.empty()) {
      notes.push_back(fmt::format("the backtrace component {} {}", component.name(), failure));
    }
    std::erase_if(unfinished, [](const Unfinished& entry) { return has_caller(entry.thread->stack); });
  }

  for (Target* target : targets) {
    for (Thread& thread : target->threads) add_finishing_touches(*target, thread);
  }
}

}  // namespace rankstack::capture
