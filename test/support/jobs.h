// Builds the programs in test/programs, and starts them under each MPI and through each way in.
#pragma once

#include <cstdint>
#include <ostream>
#include <string>

#include "test/support/sandbox.h"

namespace rankstack::test {

enum class Mpi : uint8_t { none, openmpi4, openmpi5, mpich };

// A program of that MPI, such as "mpirun" or "ompi_info".
std::string tool_of(Mpi mpi, const std::string& name);

// Each program is built once. `compiler` defaults to GCC's for the file's language.
std::string build(const std::string& source, Mpi mpi = Mpi::none, const Words& flags = {"-O2", "-g"},
                  const std::string& compiler = "");

// A folder with the component of unruly_component.c.
std::string unruly_component(const std::string& framework, const Words& flags = {});

struct Way {
  Mpi mpi = Mpi::none;
  bool has_plugin = false;
  bool has_run = false;

  std::string name() const;
  // Enables the plug-in if this way has it, and gives the command for a job.
  Words prepare(Sandbox& sandbox, int ranks, const Words& program, const Words& launcher_options = {}) const;
  // Whether the job ended as one whose rank died of `signal`.
  bool died_of(int signal, const Outcome& outcome) const;
};

inline std::ostream& operator<<(std::ostream& stream, const Way& way) { return stream << way.name(); }

inline constexpr Way run_alone{Mpi::none, false, true};
inline constexpr Way plugin_4{Mpi::openmpi4, true, false};
inline constexpr Way plugin_5{Mpi::openmpi5, true, false};
inline constexpr Way run_4{Mpi::openmpi4, false, true};
inline constexpr Way run_5{Mpi::openmpi5, false, true};
inline constexpr Way run_mpich{Mpi::mpich, false, true};
inline constexpr Way both_4{Mpi::openmpi4, true, true};
inline constexpr Way both_5{Mpi::openmpi5, true, true};

// For a job on the hosts of two-hosts, with the file sink.
void use_the_network(Sandbox& sandbox);

// Empty if it is there.
std::string why_missing(Mpi mpi);
std::string why_missing(const std::string& program);

#define SKIP_WITHOUT(need) \
  if (const std::string why = rankstack::test::why_missing(need); !why.empty()) GTEST_SKIP() << why

// For tests that run through several ways in.
class WayTest : public testing::TestWithParam<Way> {
 protected:
  void SetUp() override { SKIP_WITHOUT(GetParam().mpi); }

  // Builds `source` for this way's MPI.
  Outcome run_job(int ranks, const std::string& source, const Words& arguments, const Words& launcher_options = {});

  Sandbox sandbox;
};

}  // namespace rankstack::test
