// For tests that are run for each compiler, with and without optimisation.
#pragma once

#include "test/support/jobs.h"

namespace rankstack::test {

struct Compiler {
  const char* name;
  const char* command;
  const char* level;

  std::string build(const std::string& source) const { return test::build(source, Mpi::none, {level, "-g"}, command); }
};

inline std::ostream& operator<<(std::ostream& stream, const Compiler& compiler) { return stream << compiler.name; }

inline constexpr Compiler plain_gcc{"gcc_O0", "g++", "-O0"};
inline constexpr Compiler optimizing_gcc{"gcc_O2", "g++", "-O2"};

class Compiled : public testing::TestWithParam<Compiler> {
 protected:
  void SetUp() override { SKIP_WITHOUT(GetParam().command); }

  Sandbox sandbox;
};

}  // namespace rankstack::test
