// The decoder of instructions, against objdump.
#include "util/process/instruction.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "test/support/jobs.h"
#include "util/safe/strings.h"

namespace rankstack::test {
namespace {

using process::Instruction;

#ifdef __aarch64__
// Such as "x3", "w3" or "sp".
int register_named(std::string_view name) {
  if (name == "sp" || name == "wsp") return safe::cpu::stack_pointer;
  const auto number = safe::parse_number<int>(safe::skip(name, 1));
  return number && (name[0] == 'x' || name[0] == 'w') ? *number : process::no_register;
}

// All have the same size, so the test is of what they change and of where they read or write.
bool agrees(const Instruction& found, std::string_view /*bytes*/, std::string_view text) {
  const std::string_view name = safe::take_field(text, "\t");
  const auto starts_with_any = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
  };
  const auto is_changed = [&](int number) { return number == process::no_register || found.changed[number]; };
  const bool writes_first = !starts_with_any({"st", "cmp", "cmn", "ccm", "tst", "cb", "tb", "br", "blr", "ret"});
  if (writes_first && !is_changed(register_named(safe::first(text, text.find(','))))) return false;
  if ((found.kind == Instruction::Kind::call) != (name == "bl" || name == "blr")) return false;
  if (found.target && text.find(fmt::format("{:03x} <", *found.target % 4096)) == std::string_view::npos) return false;
  if (name != "ldr" && name != "str" && name != "ldur" && name != "ldp" && name != "stp" && name != "ldrb") return true;
  if (text.find('[') == std::string_view::npos || text[0] == 'z' || text[0] == 'p') return true;

  std::string_view after = safe::skip(text, text.find('[') + 1);
  std::string_view operand = safe::take_field(after, "]");
  const int base = register_named(safe::take_field(operand, ","));
  const std::string_view second = safe::trim(safe::take_field(operand, ","));
  const int64_t offset = second.starts_with('#') ? std::stol(std::string(second.substr(1))) : 0;
  return found.memory && found.memory->base == base && found.memory->index == register_named(second) &&
         static_cast<int64_t>(found.memory->displacement) == offset && (after.empty() || is_changed(base));
}
#else
// objdump joins fwait to what follows it.
bool agrees(const Instruction& found, std::string_view bytes, std::string_view /*text*/) {
  return bytes.starts_with("9b ") || found.size == (bytes.size() + 1) / 3;
}
#endif

// On x86-64, libc has string functions for AVX2 and AVX-512, and libm has x87, FMA and FMA4.
TEST(Instructions, OfLibcAndLibmAreAsObjdumpSays) {
  SKIP_WITHOUT("objdump");
  const process::AddressSpace space(safe::open_file("/proc/self/mem"), safe::open_file("/proc/self/maps").get(), {});
  for (const char* library : {"libc.so.6", "libm.so.6"}) {
    Dl_info loaded{};
    ASSERT_NE(dladdr(dlsym(dlopen(library, RTLD_NOW), library[3] == 'c' ? "fopen" : "nan"), &loaded), 0);
    std::istringstream listing(
        Sandbox().run({"objdump", "-d", "-j", ".text", "--insn-width=15", loaded.dli_fname}).out);
    int compared = 0;
    for (std::string line; std::getline(listing, line) && !HasFailure();) {
      std::string_view rest = line;
      const auto offset = safe::parse_number<uint64_t>(safe::trim(safe::take_field(rest, ":")), 16);
      if (!offset || !rest.starts_with('\t')) continue;
      rest.remove_prefix(1);
      const std::string_view bytes = safe::trim(safe::take_field(rest, "\t"));
      const auto instruction =
          process::decode_instruction(space, reinterpret_cast<uint64_t>(loaded.dli_fbase) + *offset);
      EXPECT_TRUE(instruction && agrees(*instruction, bytes, rest)) << line;
      ++compared;
    }
    EXPECT_GT(compared, 50'000);
  }
}

}  // namespace
}  // namespace rankstack::test
