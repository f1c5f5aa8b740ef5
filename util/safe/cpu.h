// Everything that is specific to the processor: system calls, registers and the few instructions that the unwinders
// must recognise. Each processor has one file, and all define the same names; that of x86-64 says what they mean.
// Only the reporter decodes other instructions, in util/process/instruction.h.
#pragma once

#ifdef __aarch64__
#include "util/safe/cpu_aarch64.h"  // IWYU pragma: export
#else
#include "util/safe/cpu_x86_64.h"  // IWYU pragma: export
#endif
