// The machine code that some crashes need.
#pragma once

#ifdef __aarch64__
// stp x29, x30, [sp, -32]!; mov x29, sp; udf 0
inline constexpr unsigned generated_code[]{0xa9be7bfd, 0x910003fd, 0};
#define BREAKPOINT "brk 0"
#define WILD_RETURN "mov x30, 0x7ead0000; ret"
// zero {za}, of SME. A processor that has SME refuses it too, until that is switched on.
#define FOREIGN_INSTRUCTION ".inst 0xc00800ff"
#else
// push %rbp; mov %rsp, %rbp; ud2
inline constexpr unsigned char generated_code[]{0x55, 0x48, 0x89, 0xe5, 0x0f, 0x0b};
#define BREAKPOINT "int3"
#define WILD_RETURN "push $0x7ead0000; ret"
// Of XOP and of AVX-512 FP16. No processor has both.
#define FOREIGN_INSTRUCTION ".byte 0x8f, 0xe9, 0x78, 0x80, 0xc0, 0x62, 0xf5, 0x7c, 0x48, 0x58, 0xc0"
#endif
