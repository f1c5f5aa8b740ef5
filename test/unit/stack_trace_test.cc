// Folding recursion, and recognising return addresses.
#include "mca/backtrace/safe/stack_trace.h"

#include <gmock/gmock.h>

#include <random>
#include <vector>

#include "util/safe/cpu.h"

namespace rankstack::test {
namespace {

using Addresses = std::vector<uint64_t>;

mca::StackTrace trace_of(const Addresses& stack) {
  mca::StackTrace trace;
  for (const uint64_t pc : stack) trace.add(pc, 0, 0);
  trace.finish();
  return trace;
}

// What a reader of the folded stack would take it to be; 0 where frames are only said to be left out.
Addresses unfold(const mca::StackTrace& trace) {
  Addresses stack;
  for (size_t index = 0; index < trace.frames().size(); ++index) {
    const mca::RawFrame& frame = trace.frames()[index];
    stack.push_back(frame.pc);
    for (uint32_t left = mca::left_out_after(trace.frames(), index, trace.depth()); left > 0; --left) {
      stack.push_back(frame.cycle != 0 ? stack[stack.size() - frame.cycle] : 0);
    }
  }
  return stack;
}

TEST(StackTrace, KeepsAShortRecursionWhole) { EXPECT_EQ(trace_of({1, 2, 2, 2, 2, 2, 3}).frames().size(), 7); }

TEST(StackTrace, FoldsALongRecursionAndKeepsWhatIsBeneath) {
  Addresses stack{1};
  for (int depth = 0; depth < 100000; ++depth) stack.push_back(10 + depth % 3);
  stack.insert(stack.end(), {2, 3});
  const mca::StackTrace trace = trace_of(stack);
  EXPECT_EQ(trace.frames().size(), 6);
  EXPECT_EQ(unfold(trace), stack);
}

TEST(StackTrace, NeverClaimsAFrameThatWasNotThere) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Addresses stack;
    for (auto runs = 1 + random() % 30; runs > 0; --runs) {
      Addresses cycle(1 + random() % 40);
      for (uint64_t& pc : cycle) pc = 1 + random() % 4;
      for (size_t depth = 0, length = random() % 200; depth <= length; ++depth) {
        stack.push_back(cycle[depth % cycle.size()]);
      }
    }
    stack.push_back(99);  // the thread's first function
    const Addresses claimed = unfold(trace_of(stack));
    ASSERT_EQ(claimed.size(), stack.size());
    EXPECT_TRUE(std::ranges::equal(claimed, stack, [](uint64_t said, uint64_t real) {
      return said == 0 || said == real;
    })) << round;
    EXPECT_EQ(claimed.front(), stack.front());
    EXPECT_EQ(claimed.back(), stack.back());
  }
}

TEST(CallSite, IsToldFromOtherCode) {
  using safe::cpu::ends_with_call;
#ifdef __aarch64__
  EXPECT_TRUE(ends_with_call({0xfe, 0xff, 0xff, 0x97}));   // bl .-8
  EXPECT_TRUE(ends_with_call({0x20, 0x00, 0x3f, 0xd6}));   // blr x1
  EXPECT_TRUE(ends_with_call({0x3f, 0x08, 0x3f, 0xd6}));   // blraaz x1
  EXPECT_FALSE(ends_with_call({0xfe, 0xff, 0xff, 0x17}));  // b .-8
  EXPECT_FALSE(ends_with_call({0x20, 0x00, 0x1f, 0xd6}));  // br x1
  EXPECT_FALSE(ends_with_call({0xc0, 0x03, 0x5f, 0xd6}));  // ret
#else
  EXPECT_TRUE(ends_with_call({0x90, 0x90, 0xe8, 1, 2, 3, 4}));               // call rel32
  EXPECT_TRUE(ends_with_call({0x90, 0x90, 0x90, 0x90, 0x90, 0xff, 0xd0}));   // call *%rax
  EXPECT_TRUE(ends_with_call({0x90, 0x90, 0x90, 0x90, 0xff, 0x50, 0x10}));   // call *0x10(%rax)
  EXPECT_TRUE(ends_with_call({0x90, 0x90, 0x90, 0xff, 0x54, 0x24, 0x08}));   // call *0x8(%rsp)
  EXPECT_TRUE(ends_with_call({0x90, 0xff, 0x15, 1, 2, 3, 4}));               // call *disp(%rip)
  EXPECT_TRUE(ends_with_call({0xff, 0x14, 0xc5, 1, 2, 3, 4}));               // call *disp(,%rax,8)
  EXPECT_FALSE(ends_with_call({0x90, 0x90, 0xe9, 1, 2, 3, 4}));              // jmp rel32
  EXPECT_FALSE(ends_with_call({0x90, 0x90, 0x90, 0x90, 0x90, 0xff, 0xe0}));  // jmp *%rax
  EXPECT_FALSE(ends_with_call({0x90, 0x90, 0x90, 0x90, 0xff, 0xd0, 0x90}));  // one past a call
#endif
}

}  // namespace
}  // namespace rankstack::test
