#include "util/process/instruction.h"

#ifdef __aarch64__
#include "util/process/decoder_aarch64.h"
#else
#include "util/process/decoder_x86_64.h"
#endif

namespace rankstack::process {

std::optional<uint64_t> Instruction::read_operand(const AddressSpace& space,
                                                  const safe::cpu::Registers& registers) const {
  uint64_t value = 0;
  if (source != no_register) return registers[source] & ~uint64_t{0} >> (64 - 8 * width);
  return memory && space.read(memory->address(registers), &value, width) ? std::optional(value) : std::nullopt;
}

std::optional<Instruction> decode_instruction(const AddressSpace& space, uint64_t address) {
  return decoder::Decoder(space, address).decode();
}

}  // namespace rankstack::process
