// The decoder of instructions, against objdump.
#include "util/process/instruction.h"

#include <dlfcn.h>

#include <sstream>

#include "test/support/jobs.h"
#include "util/safe/strings.h"

namespace rankstack::test {
namespace {

// libc has string functions for AVX2 and AVX-512, and libm has x87, FMA and FMA4.
TEST(Instructions, OfLibcAndLibmEndWhereObjdumpSays) {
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
      const std::string_view bytes = safe::trim(safe::first(safe::skip(rest, 1), rest.find('\t', 1) - 1));
      // objdump joins fwait to what follows it.
      if (!offset || !rest.starts_with('\t') || bytes.starts_with("9b ")) continue;
      const auto instruction =
          process::decode_instruction(space, reinterpret_cast<uint64_t>(loaded.dli_fbase) + *offset);
      EXPECT_EQ(instruction ? instruction->size : 0, (bytes.size() + 1) / 3) << line;
      ++compared;
    }
    EXPECT_GT(compared, 50'000);
  }
}

}  // namespace
}  // namespace rankstack::test
