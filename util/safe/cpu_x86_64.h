// util/safe/cpu.h for x86-64.
#pragma once

#include <elf.h>
#include <sys/user.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>

// The version of the symbols that glibc has always had here.
#define RANKSTACK_FIRST_GLIBC_VERSION "GLIBC_2.2.5"

namespace rankstack::safe::cpu {

// Registers are numbered as in DWARF.
inline constexpr int frame_pointer = 6;
inline constexpr int stack_pointer = 7;
inline constexpr int program_counter = 16;
inline constexpr int return_address_register = program_counter;
using Registers = std::array<uint64_t, 17>;
using RegisterSet = std::bitset<std::tuple_size_v<Registers>>;
inline constexpr RegisterSet kept_by_callee(1 << 3 | 1 << frame_pointer | 1 << stack_pointer | 0xf << 12);
inline constexpr std::array first_arguments{5, 4};
// Whether a call leaves its return address in a register, and not on the stack.
inline constexpr bool has_link_register = false;

inline constexpr int first_vector_register = 17;
using VectorRegisters = std::array<std::array<std::byte, 16>, 16>;
// Those whose first word a call does not change.
inline constexpr std::array<int, 0> vectors_kept_by_callee{};

// Where the kernel has put them for a signal's handler, or 0.
inline uint64_t address_of_vector_registers(const mcontext_t& context, uint64_t /*its_address*/) {
  return context.fpregs != nullptr ? reinterpret_cast<uint64_t>(context.fpregs) + offsetof(_libc_fpstate, _xmm) : 0;
}

// Of a page fault; nothing if the kernel does not say.
inline std::optional<bool> was_write(const mcontext_t& context) { return (context.gregs[REG_ERR] & 2) != 0; }

// If the signal came from a page fault. The trap's number outlives it, but only a fault sets the resume flag.
inline std::optional<uint64_t> page_fault_address(const mcontext_t& context) {
  constexpr greg_t page_fault = 14;
  constexpr greg_t resume_flag = 1 << 16;
  const bool is_fresh = context.gregs[REG_TRAPNO] == page_fault && (context.gregs[REG_EFL] & resume_flag) != 0;
  return is_fresh ? std::optional<uint64_t>(context.gregs[REG_CR2]) : std::nullopt;
}

// Where glibc keeps a thread's id, counted from its pthread_t.
inline constexpr uint64_t thread_id_offset = 0x2d0;

inline constexpr uint16_t elf_machine = EM_X86_64;
// Debian's name for the folder of libraries.
inline constexpr std::string_view multiarch_name = "x86_64-linux-gnu";
// In /proc/cpuinfo.
inline constexpr std::string_view label_of_extensions = "flags";
// Those that a kernel may be built for, the smallest first.
inline constexpr std::array<uint64_t, 1> page_sizes{4 << 10};

// How far below the stack pointer a healthy function may write: the red zone and one push.
inline constexpr uint64_t reach_below_stack_pointer = 128 + 8;

// Returns the result, or minus the error number.
inline long system_call(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0) {
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
  return number;
}

// The argument of rt_sigaction, which is not libc's struct sigaction.
struct KernelSignalAction {
  void* handler;
  unsigned long flags;
  void* restorer;
  uint64_t mask;
};

// Whether the code that a handler returns to is libc's, which rt_sigaction must then be given.
inline constexpr bool libc_has_signal_return = true;

inline Registers registers_of(const mcontext_t& context) {
  constexpr std::array dwarf_order{REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                                   REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  Registers registers{};
  std::ranges::transform(dwarf_order, registers.begin(),
                         [&](int slot) { return static_cast<uint64_t>(context.gregs[slot]); });
  return registers;
}

inline Registers registers_of(const user_regs_struct& traced) {
  return {traced.rax, traced.rdx, traced.rcx, traced.rbx, traced.rsi, traced.rdi, traced.rbp, traced.rsp, traced.r8,
          traced.r9,  traced.r10, traced.r11, traced.r12, traced.r13, traced.r14, traced.r15, traced.rip};
}

inline void set_position(mcontext_t& context, const Registers& registers) {
  context.gregs[REG_RIP] = static_cast<greg_t>(registers[program_counter]);
  context.gregs[REG_RBP] = static_cast<greg_t>(registers[frame_pointer]);
  context.gregs[REG_RSP] = static_cast<greg_t>(registers[stack_pointer]);
}

// A return address on the stack may be signed, in bits that no address uses.
inline uint64_t without_signature(uint64_t return_address) { return return_address; }

// The program counter after a jump to `target`.
inline uint64_t landing_place(uint64_t target) { return target; }

// Steps to the caller of a function that has not yet run an instruction. `read` is (address, word&) -> bool.
inline bool return_from_entry(Registers& registers, const auto& read) {
  if (!read(registers[stack_pointer], registers[program_counter])) return false;
  registers[stack_pointer] += 8;
  return true;
}

// Whether the last instruction may have been a return, which leaves its address below the stack pointer.
inline bool may_have_just_returned(const Registers& registers, const auto& read) {
  uint64_t below = 0;
  return !read(registers[stack_pointer] - 8, below) || below == registers[program_counter];
}

// Steps to the caller of a function that keeps a frame pointer.
inline bool return_by_frame_pointer(Registers& registers, const auto& read) {
  const uint64_t frame = registers[frame_pointer];
  if (frame < registers[stack_pointer] || !read(frame, registers[frame_pointer])) return false;
  registers[stack_pointer] = frame + 8;
  return return_from_entry(registers, read);
}

inline bool fills_import_slot(uint64_t relocation_type) {
  return relocation_type == R_X86_64_JUMP_SLOT || relocation_type == R_X86_64_GLOB_DAT;
}

// The bytes just before a return address.
using CallSite = std::array<uint8_t, 7>;

inline bool ends_with_call(const CallSite& code) {
  if (code[code.size() - 5] == 0xe8) return true;
  // An indirect call is FF /2, and its length follows from the ModRM and SIB bytes.
  for (size_t length = 2; length <= code.size(); ++length) {
    const auto call = std::span(code).last(length);
    if (call[0] != 0xff || (call[1] >> 3 & 7) != 2) continue;
    const int mode = call[1] >> 6;
    const bool has_sib = mode != 3 && (call[1] & 7) == 4;
    if (has_sib && length < 3) continue;
    const bool has_no_base = mode == 0 && (call[has_sib ? 2 : 1] & 7) == 5;
    const size_t displacement = mode == 2 || has_no_base ? 4 : static_cast<size_t>(mode == 1);
    if (length == (has_sib ? 3 : 2) + displacement) return true;
  }
  return false;
}

// The return address for which a printer of stacks has shown one inside the call.
inline uint64_t undo_adjustment(uint64_t address) { return address + 1; }

inline constexpr uint64_t instruction_alignment = 1;
// At most about this share of the places where an instruction could start follow a call.
inline constexpr double share_of_return_addresses = 0.05;

// The code that a signal handler returns to: mov $SYS_rt_sigreturn, %rax; syscall.
inline constexpr std::array<uint8_t, 9> signal_return_code{0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
inline constexpr uint64_t signal_return_alignment = 16;

inline constexpr bool can_restart_calls = true;

// Makes a system call start again that has just failed with EINTR, if the code shows its number as libc's does:
// mov $NUMBER, %eax; syscall.
inline void restart_interrupted_call(mcontext_t& context) {
  greg_t* registers = context.gregs;
  // The instruction leaves the address after it in rcx.
  if (registers[REG_RAX] != -EINTR || registers[REG_RCX] != registers[REG_RIP]) return;
  const auto* code = reinterpret_cast<const uint8_t*>(registers[REG_RIP]) - 7;
  if (code[5] != 0x0f || code[6] != 0x05 || code[0] != 0xb8 || code[3] != 0 || code[4] != 0) return;
  registers[REG_RAX] = code[1] | code[2] << 8;
  registers[REG_RIP] -= 2;
}

// The same for a thread under ptrace. Returns whether the registers have changed.
inline bool restart_interrupted_call(user_regs_struct& registers) {
  constexpr long restart_unless_handled = 514;  // the kernel's ERESTARTNOHAND
  if (static_cast<long>(registers.orig_rax) < 0 || static_cast<long>(registers.rax) != -EINTR) return false;
  registers.rax = -restart_unless_handled;
  return true;
}

inline bool starts_with_frame_pointer_push(std::span<const uint8_t, 5> code) {
  constexpr std::array<uint8_t, 5> after_branch_mark{0xf3, 0x0f, 0x1e, 0xfa, 0x55};
  return code[0] == 0x55 || std::ranges::equal(code, after_branch_mark);
}

// How far the code of a function with a frame pointer moves the stack pointer other than by saving registers.
// Nothing if it does so more than once, or by an amount that depends on the data.
inline std::optional<uint64_t> fixed_frame_size(std::span<const uint8_t> code) {
  std::optional<uint64_t> size;
  for (size_t place = 0; place + 3 < code.size(); ++place) {
    const auto [prefix, operation, operands, low] =
        std::tuple(code[place], code[place + 1], code[place + 2], code[place + 3]);
    if ((prefix & 0xfb) != 0x48) continue;
    const bool has_constant = operation == 0x83 || operation == 0x81;
    // sub %REGISTER, %rsp; and $MASK, %rsp
    if ((operation == 0x29 && (operands & 0xc7) == 0xc4) || (has_constant && operands == 0xe4)) return std::nullopt;
    // sub $SIZE, %rsp; add $-128, %rsp
    const bool is_add = operation == 0x83 && operands == 0xc4 && low == 0x80;
    if (!is_add && (!has_constant || operands != 0xec)) continue;
    if (size) return std::nullopt;
    uint32_t constant = low;
    if (operation == 0x81 && place + 7 <= code.size()) __builtin_memcpy(&constant, &code[place + 3], sizeof constant);
    size = constant;
  }
  return size.value_or(0);
}

// Where the call that ends at `return_address` goes, if the instruction itself says so.
inline std::optional<uint64_t> direct_call_target(const CallSite& code, uint64_t return_address) {
  int32_t distance = 0;
  __builtin_memcpy(&distance, &code[code.size() - sizeof distance], sizeof distance);
  return code[code.size() - 5] == 0xe8 ? std::optional(return_address + distance) : std::nullopt;
}

// The first bytes of a function that may be only a stub for one in another module.
using StubCode = std::array<uint8_t, 11>;

// The import slot that the stub at `address` jumps through: perhaps after endbr64 and bnd, jmp *SLOT(%rip).
inline std::optional<uint64_t> slot_of_stub(const StubCode& code, uint64_t address) {
  size_t place = code[0] == 0xf3 && code[1] == 0x0f ? 4 : 0;
  if (code[place] == 0xf2) ++place;
  int32_t distance = 0;
  __builtin_memcpy(&distance, &code[place + 2], sizeof distance);
  return code[place] == 0xff && code[place + 1] == 0x25 ? std::optional(address + place + 6 + distance) : std::nullopt;
}

// What the kernel puts on the stack for a handler. Its ucontext is shorter than libc's.
struct SignalFrame {
  const uint8_t* return_address;
  std::array<std::byte, offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t)> context;
  siginfo_t info;
};

// Where that would be, if it was the kernel that made the call with these registers_at_call.
inline SignalFrame* signal_frame_at(const Registers& at_call) {
  return reinterpret_cast<SignalFrame*>(at_call[stack_pointer] - 8);
}

// Where the kernel has put a signal's ucontext_t, by the stack pointer with which the handler returns.
inline uint64_t address_of_signal_context(uint64_t sp) { return sp; }

// `frame` may point anywhere. `is_readable` takes the address of a word, and `is_signal_return` that of code.
inline bool is_signal_frame(const SignalFrame* frame, const auto& is_readable, const auto& is_signal_return) {
  return is_readable(frame) && is_signal_return(frame->return_address);
}

// Where a register lies in that frame. Nothing, if the code that a handler returns to has an unwind table that says so.
inline std::optional<uint64_t> place_in_signal_frame(int /*number*/) { return std::nullopt; }

// From what _Unwind_GetCFA gives for a frame that a signal has interrupted.
inline uint64_t interrupted_stack_pointer(uint64_t frame_address) { return frame_address; }

// For the whole words of a stack. In memcpy, a sanitizer would object to what lies between the variables.
inline void copy_unwatched(void* into, const void* from, size_t size) {
  asm volatile("rep movsb" : "+D"(into), "+S"(from), "+c"(size) : : "memory");
}

// Enough registers to unwind from the call of the function that uses this.
[[gnu::always_inline]] inline Registers registers_at_call() {
  const auto* words = static_cast<const uint64_t*>(__builtin_frame_address(0));
  Registers registers{};
  registers[frame_pointer] = words[0];
  registers[program_counter] = words[1] - 1;
  registers[stack_pointer] = reinterpret_cast<uint64_t>(words + 2);
  return registers;
}

// Runs `function` on another stack. The unwind table leads back to the first one.
[[gnu::naked, gnu::noinline]] inline void call_on_stack(void (* /*function*/)(void*), void* /*top*/,
                                                        void* /*argument*/) {
  asm(R"(push %rbp
         .cfi_def_cfa_offset 16
         .cfi_offset 6, -16
         mov %rsp, %rbp
         .cfi_def_cfa_register 6
         mov %rsi, %rsp
         xchg %rdi, %rdx
         call *%rdx
         leave
         .cfi_def_cfa 7, 8
         ret)");
}

}  // namespace rankstack::safe::cpu
