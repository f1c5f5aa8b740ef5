// util/safe/cpu.h for AArch64. cpu_x86_64.h says what each name means; the comments here say what differs.
#pragma once

#include <elf.h>
#include <sys/user.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#define RANKSTACK_FIRST_GLIBC_VERSION "GLIBC_2.17"

namespace rankstack::safe::cpu {

inline constexpr int frame_pointer = 29;
inline constexpr int return_address_register = 30;
inline constexpr int stack_pointer = 31;
inline constexpr int program_counter = 32;
using Registers = std::array<uint64_t, 33>;
using RegisterSet = std::bitset<std::tuple_size_v<Registers>>;
inline constexpr RegisterSet kept_by_callee(0x7ffULL << 19 | 1ULL << stack_pointer);
inline constexpr std::array first_arguments{0, 1};
inline constexpr bool has_link_register = true;

inline constexpr int first_vector_register = 64;
using VectorRegisters = std::array<std::array<std::byte, 16>, 32>;
inline constexpr std::array<int, 8> vectors_kept_by_callee{72, 73, 74, 75, 76, 77, 78, 79};

// The kernel lists what else it has saved after the registers. Returns the offset of that record in `context`, or 0.
inline size_t find_record(const mcontext_t& context, uint32_t magic, size_t size) {
  _aarch64_ctx head{};
  for (size_t place = 0; place + size <= sizeof context.__reserved; place += head.size) {
    __builtin_memcpy(&head, &context.__reserved[place], sizeof head);
    if (head.size < sizeof head) break;
    if (head.magic == magic) return offsetof(mcontext_t, __reserved) + place;
  }
  return 0;
}

inline uint64_t address_of_vector_registers(const mcontext_t& context, uint64_t its_address) {
  const size_t record = find_record(context, FPSIMD_MAGIC, sizeof(fpsimd_context));
  return record != 0 ? its_address + record + offsetof(fpsimd_context, vregs) : 0;
}

// By the exception's syndrome: a data abort with WnR set. An instruction that maintains a cache sets that too.
inline std::optional<bool> was_write(const mcontext_t& context) {
  const size_t place = find_record(context, ESR_MAGIC, sizeof(esr_context));
  if (place == 0) return std::nullopt;
  esr_context record{};
  __builtin_memcpy(&record, reinterpret_cast<const std::byte*>(&context) + place, sizeof record);
  if ((record.esr >> 26 & 0x3f) != 0x24 || (record.esr >> 8 & 1) != 0) return std::nullopt;
  return (record.esr >> 6 & 1) != 0;
}

// The context has the address of the thread's last fault, and nothing to show that this signal came from it.
inline std::optional<uint64_t> page_fault_address(const mcontext_t& /*context*/) { return std::nullopt; }

inline constexpr uint64_t thread_id_offset = 0xd0;

inline constexpr uint16_t elf_machine = EM_AARCH64;
inline constexpr std::string_view multiarch_name = "aarch64-linux-gnu";
inline constexpr std::string_view label_of_extensions = "Features";
inline constexpr std::array<uint64_t, 3> page_sizes{4 << 10, 16 << 10, 64 << 10};

// There is no red zone, but a store of a pair of vectors moves the stack pointer this far, and only if it succeeds.
inline constexpr uint64_t reach_below_stack_pointer = 1024;

inline long system_call(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0) {
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = f;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}

struct KernelSignalAction {
  void* handler;
  unsigned long flags;
  void* restorer;
  uint64_t mask;
};

// It is in the vDSO.
inline constexpr bool libc_has_signal_return = false;

inline Registers registers_of(const user_regs_struct& traced) {
  Registers registers{};
  std::ranges::copy(traced.regs, registers.begin());
  registers[stack_pointer] = traced.sp;
  registers[program_counter] = traced.pc;
  return registers;
}

inline Registers registers_of(const mcontext_t& context) {
  Registers registers{};
  std::ranges::copy(context.regs, registers.begin());
  registers[stack_pointer] = context.sp;
  registers[program_counter] = context.pc;
  return registers;
}

inline void set_position(mcontext_t& context, const Registers& registers) {
  context.pc = registers[program_counter];
  context.regs[frame_pointer] = registers[frame_pointer];
  context.sp = registers[stack_pointer];
}

// xpaclri, which does nothing on a processor without pointer authentication.
inline uint64_t without_signature(uint64_t return_address) {
  register uint64_t x30 asm("x30") = return_address;
  asm("hint 7" : "+r"(x30));
  return x30;
}

// A jump fills the top byte, which may be a tag, with the bit below it.
inline uint64_t landing_place(uint64_t target) { return static_cast<int64_t>(target << 8) >> 8; }

inline bool return_from_entry(Registers& registers, const auto& /*read*/) {
  registers[program_counter] = without_signature(registers[return_address_register]);
  registers[return_address_register] = 0;
  return registers[program_counter] != 0;
}

inline bool may_have_just_returned(const Registers& registers, const auto& /*read*/) {
  return landing_place(registers[return_address_register]) == registers[program_counter];
}

// The record may lie anywhere in its frame, so the caller's stack pointer is at least the one that this gives.
inline bool return_by_frame_pointer(Registers& registers, const auto& read) {
  const uint64_t frame = registers[frame_pointer];
  if (frame < registers[stack_pointer] || !read(frame, registers[frame_pointer]) ||
      !read(frame + 8, registers[return_address_register])) {
    return false;
  }
  registers[stack_pointer] = frame + 16;
  return return_from_entry(registers, read);
}

inline bool fills_import_slot(uint64_t relocation_type) {
  return relocation_type == R_AARCH64_JUMP_SLOT || relocation_type == R_AARCH64_GLOB_DAT;
}

using CallSite = std::array<uint8_t, 4>;

// The signed number in `count` bits of an instruction, from bit `first` up.
inline int64_t signed_field(uint32_t code, int first, int count) {
  return static_cast<int32_t>(code << (32 - first - count)) >> (32 - count);
}

// bl
inline std::optional<uint64_t> direct_call_target(const CallSite& code, uint64_t return_address) {
  const auto call = std::bit_cast<uint32_t>(code);
  return call >> 26 == 0x25 ? std::optional(return_address - 4 + 4 * signed_field(call, 0, 26)) : std::nullopt;
}

// Or blr, or its forms that authenticate the pointer.
inline bool ends_with_call(const CallSite& code) {
  const auto call = std::bit_cast<uint32_t>(code);
  return call >> 26 == 0x25 || (call & 0xfffffc1f) == 0xd63f0000 || (call & 0xfefff800) == 0xd63f0800;
}

// Sanitizers subtract 4, and others 1.
inline uint64_t undo_adjustment(uint64_t address) { return (address | 3) + 1; }

inline constexpr uint64_t instruction_alignment = 4;
inline constexpr double share_of_return_addresses = 0.15;

// mov x8, #SYS_rt_sigreturn; svc 0
inline constexpr std::array<uint8_t, 8> signal_return_code{0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4};
inline constexpr uint64_t signal_return_alignment = 4;

// The error has taken the place of the call's first argument, and the kernel shows its copy to nobody.
inline constexpr bool can_restart_calls = false;
inline void restart_interrupted_call(mcontext_t& /*context*/) {}
inline bool restart_interrupted_call(user_regs_struct& /*registers*/) { return false; }

// The code of a function does not show where its frame record is. There is little need: whatever it has called saves
// the frame pointer along with the link register.
inline bool starts_with_frame_pointer_push(std::span<const uint8_t, 5> /*code*/) { return false; }
inline std::optional<uint64_t> fixed_frame_size(std::span<const uint8_t> /*code*/) { return std::nullopt; }

// What adrp at `address` gives.
inline uint64_t page_named_by(uint32_t code, uint64_t address) {
  return (address & ~uint64_t{0xfff}) + (signed_field(code, 5, 19) * 4 + (code >> 29 & 3)) * 4096;
}

using StubCode = std::array<uint32_t, 3>;

// Perhaps after bti c: adrp x16, SLOT; ldr x17, [x16, #:lo12:SLOT].
inline std::optional<uint64_t> slot_of_stub(const StubCode& code, uint64_t address) {
  const size_t place = code[0] == 0xd503245f ? 1 : 0;
  if ((code[place] & 0x9f00001f) != 0x90000010 || (code[place + 1] & 0xffc003ff) != 0xf9400211) return std::nullopt;
  return page_named_by(code[place], address + 4 * place) + uint64_t{8} * (code[place + 1] >> 10 & 0xfff);
}

struct SignalFrame {
  siginfo_t info;
  ucontext_t context;
};

inline SignalFrame* signal_frame_at(const Registers& at_call) {
  return reinterpret_cast<SignalFrame*>(at_call[stack_pointer]);
}

inline uint64_t address_of_signal_context(uint64_t sp) { return sp + offsetof(SignalFrame, context); }

// The frame holds no return address, but its first record is always that of the vector registers.
inline bool is_signal_frame(const SignalFrame* frame, const auto& is_readable, const auto& /*is_signal_return*/) {
  const auto* head = reinterpret_cast<const _aarch64_ctx*>(frame->context.uc_mcontext.__reserved);
  return reinterpret_cast<uint64_t>(frame) % 16 == 0 && is_readable(frame) && is_readable(head) &&
         head->magic == FPSIMD_MAGIC && head->size == sizeof(fpsimd_context);
}

// The vDSO has no unwind table.
inline std::optional<uint64_t> place_in_signal_frame(int number) {
  constexpr uint64_t first = offsetof(SignalFrame, context) + offsetof(ucontext_t, uc_mcontext.regs);
  constexpr uint64_t vectors =
      offsetof(SignalFrame, context) + offsetof(ucontext_t, uc_mcontext.__reserved) + offsetof(fpsimd_context, vregs);
  return number < first_vector_register ? first + uint64_t{8} * number
                                        : vectors + uint64_t{16} * (number - first_vector_register);
}

// libgcc makes up a rule of its own, in which the frame's address is that of the saved registers.
inline uint64_t interrupted_stack_pointer(uint64_t frame_address) {
  return reinterpret_cast<const mcontext_t*>(frame_address)->sp;
}

inline void copy_unwatched(void* into, const void* from, size_t size) {
  asm volatile(R"(b 2f
               1: ldr x9, [%1], 8
                  str x9, [%0], 8
               2: subs %2, %2, 8
                  b.hs 1b)"
               : "+r"(into), "+r"(from), "+r"(size)
               :
               : "x9", "cc", "memory");
}

[[gnu::always_inline]] inline Registers registers_at_call() {
  const auto* record = static_cast<const uint64_t*>(__builtin_frame_address(0));
  Registers registers{};
  registers[frame_pointer] = record[0];
  registers[program_counter] = without_signature(record[1]) - 1;
  registers[stack_pointer] = reinterpret_cast<uint64_t>(__builtin_dwarf_cfa());
  return registers;
}

// GCC has no naked functions here. The linker keeps one of the copies.
[[gnu::visibility("hidden")]] void call_on_stack(void (*function)(void*), void* top,
                                                 void* argument) asm("call_on_stack");
asm(R"(.ifndef call_on_stack
       .pushsection .text.call_on_stack, "axG", @progbits, call_on_stack, comdat
       .weak call_on_stack
       .hidden call_on_stack
       .type call_on_stack, @function
       .p2align 2
     call_on_stack:
       .cfi_startproc
       stp x29, x30, [sp, -16]!
       .cfi_def_cfa_offset 16
       .cfi_offset 29, -16
       .cfi_offset 30, -8
       mov x29, sp
       .cfi_def_cfa_register 29
       mov sp, x1
       mov x1, x0
       mov x0, x2
       blr x1
       mov sp, x29
       ldp x29, x30, [sp], 16
       .cfi_def_cfa 31, 0
       .cfi_restore 29
       .cfi_restore 30
       ret
       .cfi_endproc
       .size call_on_stack, . - call_on_stack
       .popsection
       .endif)");

}  // namespace rankstack::safe::cpu
