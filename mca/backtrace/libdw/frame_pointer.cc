#include "mca/backtrace/libdw/frame_pointer.h"

#include <algorithm>
#include <vector>

#include "mca/backtrace/return_address.h"

namespace rankstack::mca::backtrace_libdw {
namespace {

namespace cpu = safe::cpu;
constexpr uint64_t word_size = sizeof(uint64_t);

// Goes back through the rows of the table to the one that starts by pushing the frame pointer.
std::optional<uint64_t> find_function_start(const process::AddressSpace& space, uint64_t bias,
                                            dwarf::UnwindTable& table, uint64_t address) {
  constexpr int most_rows = 256;
  for (int rows = 0; rows < most_rows; ++rows) {
    const dwarf::UnwindRule* rule = table.rule_at(address - bias);
    std::array<uint8_t, 5> code{};
    if (rule == nullptr || rule->start + bias > address || !space.read(rule->start + bias, code)) break;
    if (!rule->needs(cpu::frame_pointer) && cpu::starts_with_frame_pointer_push(code)) return rule->start + bias;
    address = rule->start + bias - 1;
  }
  return std::nullopt;
}

std::optional<uint64_t> called_by_return_to(const process::AddressSpace& space, uint64_t return_address) {
  cpu::CallSite code{};
  if (!space.is_code(return_address) || !space.read(return_address - code.size(), code)) return std::nullopt;
  const std::optional<uint64_t> target = cpu::direct_call_target(code, return_address);
  cpu::StubCode stub{};
  const auto slot =
      target && space.is_code(*target) && space.read(*target, stub) ? cpu::slot_of_stub(stub, *target) : std::nullopt;
  uint64_t imported = 0;
  return slot && space.read_now(*slot, &imported, sizeof imported) ? imported : target;
}

// The frame's size depends on the data. Its return address is among those on the stack that follow a call to this
// function, and is taken if there is only one.
std::optional<uint64_t> search_stack(const process::AddressSpace& space, uint64_t function, uint64_t sp) {
  std::optional<uint64_t> found;
  for (uint64_t place = sp + word_size, value = 0; place < sp + (4 << 20) && space.read(place, value);
       place += word_size) {
    if (called_by_return_to(space, value) != function) continue;
    if (found) return std::nullopt;
    found = place - word_size;
  }
  return found;
}

}  // namespace

std::optional<uint64_t> recover_frame_pointer(const process::AddressSpace& space, const process::Module& module,
                                              dwarf::UnwindTable& table, uint64_t pc, uint64_t sp) {
  const uint64_t bias = module.image.bias;
  const std::optional<uint64_t> function = find_function_start(space, bias, table, pc);
  if (!function) return std::nullopt;
  // Past the call too, since a loop may come back to it from an alloca further down.
  const uint64_t end = std::min(table.rule_at(pc - bias)->end + bias, *function + (1 << 20));
  std::vector<uint8_t> code(end - *function);
  if (!space.read(*function, code.data(), code.size())) return std::nullopt;
  const std::optional<uint64_t> locals = cpu::fixed_frame_size(code);
  if (!locals) return search_stack(space, *function, sp);

  size_t saved = 0;
  for (int number = 0; number < cpu::program_counter; ++number) {
    const bool is_pushed_below = number != cpu::frame_pointer && number != cpu::stack_pointer;
    saved += is_pushed_below && !table.rule_at(pc - bias)->saved[number].empty() ? 1 : 0;
  }
  const uint64_t frame = sp + *locals + saved * word_size;
  uint64_t return_address = 0;
  if (!space.read(frame + word_size, return_address) || !is_return_address(space, return_address)) {
    return search_stack(space, *function, sp);
  }
  // A call through a pointer does not show where it goes, nor does one through a stub once the process has died.
  const std::optional<uint64_t> called = called_by_return_to(space, return_address);
  const bool is_contradicted = called && called != function && module.code.contains(*called);
  return is_contradicted ? search_stack(space, *function, sp) : frame;
}

}  // namespace rankstack::mca::backtrace_libdw
