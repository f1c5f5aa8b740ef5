#include "test/support/jobs.h"

#include <fmt/format.h>
#include <unistd.h>

#include <sstream>

namespace rankstack::test {
namespace {

std::string output_of(const Words& command) {
  const Outcome outcome = Sandbox().run(command);
  if (outcome.exit_code() != 0) {
    throw std::runtime_error(fmt::format("{} failed:\n{}", fmt::join(command, " "), outcome.err));
  }
  return outcome.out;
}

// The flags of the MPI's compiler wrapper, without the compiler that it would call.
Words flags_for(Mpi mpi, bool is_fortran) {
  if (mpi == Mpi::none) return {};
  std::istringstream shown(
      output_of({tool_of(mpi, is_fortran ? "mpifort" : "mpicc"), mpi == Mpi::mpich ? "-show" : "--showme"}));
  Words flags{"-DWITH_MPI", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX"};
  for (std::string word; shown >> word;) {
    if (word.starts_with("-I") || word.starts_with("-L") || word.starts_with("-l") || word.starts_with("-Wl,")) {
      flags.push_back(word);
    }
  }
  return flags;
}

}  // namespace

std::string tool_of(Mpi mpi, const std::string& name) {
  if (mpi == Mpi::openmpi5) {
    const char* prefix = getenv("RANKSTACK_TEST_OPENMPI5");
    return fmt::format("{}/bin/{}", prefix != nullptr ? prefix : "", name);
  }
  if (name == "ompi_info") return "/usr/bin/ompi_info";
  return fmt::format("/usr/bin/{}.{}", name, mpi == Mpi::mpich ? "mpich" : "openmpi");
}

std::string build(const std::string& source, Mpi mpi, const Words& flags, const std::string& compiler) {
  static std::map<Words, std::string> built;
  const fs::path path = source_folder() / "test/programs" / source;
  const std::map<std::string, std::string> gcc{
      {".c", "gcc"}, {".cc", "g++"}, {".f90", "gfortran"}, {".F90", "gfortran"}};
  const Words command = Words{compiler.empty() ? gcc.at(path.extension()) : compiler, path, "-pthread"} + flags;

  const auto [entry, is_new] = built.try_emplace(command + Words{tool_of(mpi, "mpicc"), mpi == Mpi::none ? "" : "mpi"});
  if (is_new) {
    const fs::path folder = scratch_folder() / fmt::format("program-{}", built.size());
    fs::create_directory(folder);
    output_of(command + Words{"-o", folder / path.stem()} + flags_for(mpi, gcc.at(path.extension()) == "gfortran"));
    entry->second = folder / path.stem();
  }
  return entry->second;
}

std::string unruly_component(const std::string& framework, const Words& flags) {
  const fs::path library = build("unruly_component.c", Mpi::none,
                                 flags + Words{"-shared", "-fPIC", "-I" + installed().includedir.native(),
                                               fmt::format("-DFRAMEWORK=\"{}\"", framework),
                                               fmt::format("-DOPERATIONS={}_operations", framework)});
  fs::copy_file(library, library.parent_path() / "rankstack_unruly.so", fs::copy_options::skip_existing);
  return library.parent_path();
}

std::string Way::name() const {
  constexpr std::array mpi_names{"alone", "openmpi4", "openmpi5", "mpich"};
  return fmt::format("{}{}{}", has_plugin ? "plugin_" : "", has_run ? "run_" : "", mpi_names[static_cast<int>(mpi)]);
}

Words Way::prepare(Sandbox& sandbox, int ranks, const Words& program, const Words& launcher_options) const {
  if (has_plugin) {
    EXPECT_EQ(sandbox.run({"rankstack", "enable"}).exit_code(), 0);
  }
  Words command;
  if (mpi != Mpi::none) command = Words{tool_of(mpi, "mpirun"), "-n", std::to_string(ranks)} + launcher_options;
  if (mpi == Mpi::mpich) command = command + Words{"-iface", "lo"};
  if (mpi == Mpi::openmpi4 || mpi == Mpi::openmpi5) command = command + Words{"--oversubscribe", "--bind-to", "none"};
  if (has_run) command = command + Words{"rankstack", "run"};
  return command + program;
}

bool Way::died_of(int signal, const Outcome& outcome) const {
  if (mpi == Mpi::none) return outcome.signal() == signal;
  if (mpi != Mpi::mpich) return outcome.exit_code() == 128 + signal;
  // Hydra ORs the statuses of its ranks, which may include its own SIGKILL; 128 says that a core was dumped.
  return (outcome.exit_code() & 127) == signal || (outcome.exit_code() & 127) == (signal | SIGKILL);
}

void use_the_network(Sandbox& sandbox) {
  sandbox.set("opal_stacktrace_output", "file");
  sandbox.set("btl", "self,tcp");
  sandbox.set("mpi_yield_when_idle", "1");
  sandbox.environment.erase("OMPI_MCA_oob_tcp_if_include");
  sandbox.environment.erase("OMPI_MCA_odls_base_sigkill_timeout");
  sandbox.environment["UCX_TLS"] = "self,posix,tcp";
}

std::string why_missing(Mpi mpi) {
  if (mpi == Mpi::openmpi5 && getenv("RANKSTACK_TEST_OPENMPI5") == nullptr) {
    return "RANKSTACK_TEST_OPENMPI5 does not name an Open MPI 5; contrib/check installs one if it finds micromamba or "
           "conda";
  }
  return mpi == Mpi::none ? "" : why_missing(tool_of(mpi, "mpirun"));
}

std::string why_missing(const std::string& program) {
  return access((fs::path("/usr/bin") / program).c_str(), F_OK) == 0 ? "" : program + " is not installed";
}

Outcome WayTest::run_job(int ranks, const std::string& source, const Words& arguments, const Words& launcher_options) {
  const Words program = Words{build(source, GetParam().mpi)} + arguments;
  return sandbox.run(GetParam().prepare(sandbox, ranks, program, launcher_options));
}

}  // namespace rankstack::test
