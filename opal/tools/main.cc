// The command line of `rankstack`.
#include <CLI/CLI.hpp>
#include <exception>

#include "config.h"
#include "opal/tools/command.h"

namespace rankstack::tools {
namespace {

constexpr int wrong_call = 2;

void add_mca_option(CLI::App& command, Assignments& assignments) {
  command.add_option("--mca", assignments, "Set a parameter; `rankstack info` lists them")
      ->type_name("NAME VALUE")
      ->allow_extra_args(false);
}

// CLI11 would split an argument such as "[a,b]", so what follows the program's name is kept from it.
int count_own_arguments(int argc, char** argv) {
  if (argc < 2 || argv[1] != std::string_view("run")) return argc;
  int index = 2;
  while (index < argc && argv[index] == std::string_view("--mca")) index += 3;
  if (index < argc && argv[index] == std::string_view("--")) ++index;
  return std::min(index + 1, argc);
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Tells which rank of an MPI job crashed, and at which line.", "rankstack");
  app.set_version_flag("--version", "rankstack " PACKAGE_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  rankstack enable && mpirun --mca opal_stacktrace_output file -n 4 ./solver\n"
      "  srun -n 4 rankstack run ./solver\n"
      "  rankstack symbolize < job.log");

  Assignments assignments;
  CLI::App& run_command =
      *app.add_subcommand("run", "Run a program with rankstack preloaded, under any launcher or none");
  add_mca_option(run_command, assignments);
  std::string program;
  run_command.add_option("PROGRAM", program, "The program, followed by its arguments")->required()->type_name("");

  CLI::App& symbolize_command =
      *app.add_subcommand("symbolize", "Copy a log, adding function, file and line to each frame");
  add_mca_option(symbolize_command, assignments);
  std::vector<std::string> logs;
  std::string object;
  logs::Places places;
  auto* logs_option =
      symbolize_command.add_option("FILE", logs, "Logs; standard input if there are none")->type_name("");
  auto* exe_option =
      symbolize_command.add_option("--exe", places.programs, "The program that ran, or one of its libraries")
          ->type_name("FILE")
          ->allow_extra_args(false);
  symbolize_command.add_option("--search", places.folders, "Look for binaries and debug files below this folder")
      ->check(CLI::ExistingDirectory)
      ->allow_extra_args(false);
  symbolize_command.add_option("--sysroot", places.sysroot, "A copy of the root of the machine that the log is from")
      ->check(CLI::ExistingDirectory);
  symbolize_command.add_option("--obj", object, "Read one hex address a line, and answer as llvm-symbolizer does")
      ->type_name("FILE")
      ->excludes(logs_option)
      ->excludes(exe_option);

  CLI::App& info_command = *app.add_subcommand("info", "List the components, the parameters and who gets each signal");
  add_mca_option(info_command, assignments);
  bool is_parsable = false;
  info_command.add_flag("--parsable,--parseable", is_parsable, "One fact on each line, as ompi_info --parsable");

  bool for_system = false;
  CLI::App& enable_command = *app.add_subcommand("enable", "Have Open MPI load rankstack in all of your jobs");
  CLI::App& disable_command = *app.add_subcommand("disable", "Undo `rankstack enable`");
  for (CLI::App* command : {&enable_command, &disable_command}) {
    command->add_flag("--system", for_system, "For all users of the Open MPI whose ompi_info is on PATH");
  }

  const int own_count = count_own_arguments(argc, argv);
  try {
    app.parse(own_count, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrong_call;
  }
  if (run_command) return run(assignments, argv + own_count - 1);
  if (symbolize_command && symbolize_command.count("--obj") != 0) {
    return symbolize_addresses(assignments, places, object);
  }
  if (symbolize_command) return symbolize_logs(assignments, places, logs);
  if (info_command) return info(assignments, is_parsable);
  if (enable_command) return enable(for_system);
  if (disable_command) return disable(for_system);
  std::cerr << app.help();
  return wrong_call;
}

}  // namespace
}  // namespace rankstack::tools

int main(int argc, char** argv) {
  try {
    return rankstack::tools::parse_and_run(argc, argv);
  } catch (const std::exception& error) {
    rankstack::tools::print_message(error.what());
    return 1;
  }
}
