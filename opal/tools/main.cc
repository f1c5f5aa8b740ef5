// The command line of `rankstack`.
#include <CLI/CLI.hpp>
#include <exception>

#include "config.h"
#include "opal/render/view_formats.h"
#include "opal/tools/command.h"

namespace rankstack::tools {
namespace {

constexpr int wrong_call = 2;

void add_mca_option(CLI::App& command, Assignments& assignments) {
  command.add_option("--mca", assignments, "Set a parameter; `rankstack info` lists them")
      ->type_name("NAME VALUE")
      ->allow_extra_args(false);
}

// Returns --exe.
CLI::Option* add_place_options(CLI::App& command, logs::Places& places) {
  auto* exe_option = command.add_option("--exe", places.programs, "The program that ran, or one of its libraries")
                         ->type_name("FILE")
                         ->allow_extra_args(false);
  command.add_option("--search", places.folders, "Look for binaries and debug files below this folder")
      ->check(CLI::ExistingDirectory)
      ->allow_extra_args(false);
  command.add_option("--sysroot", places.sysroot, "A copy of the root of the machine that the log is from")
      ->check(CLI::ExistingDirectory);
  return exe_option;
}

void add_view_options(CLI::App& command, ViewChoice& choice) {
  std::vector<std::string> names;
  names.reserve(render::view_formats.size());
  for (const render::ViewFormat& format : render::view_formats) names.emplace_back(format.name);
  command.add_option("--format", choice.format, "The form of the view; text by default")
      ->transform(CLI::IsMember(names, CLI::ignore_case));
  command.add_option("-o,--output", choice.file, "Write the view to this file")->type_name("FILE");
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
  CLI::App app("Tells which rank of an MPI job failed, at which line, and where the others were.", "rankstack");
  app.set_version_flag("--version", "rankstack " PACKAGE_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  rankstack enable && mpirun --mca opal_stacktrace_output file -n 4 ./solver\n"
      "  srun -n 4 rankstack run ./solver\n"
      "  rankstack report\n"
      "  rankstack snapshot --format html -o job.html\n"
      "  rankstack probe --format json\n"
      "  rankstack symbolize < job.log");

  Assignments assignments;
  CLI::App& run_command =
      *app.add_subcommand("run", "Run a program with rankstack preloaded, under any launcher or none");
  add_mca_option(run_command, assignments);
  std::string program;
  run_command.add_option("PROGRAM", program, "The program, followed by its arguments")->required()->type_name("");

  CLI::App& report_command =
      *app.add_subcommand("report", "Show who failed and where all ranks were, from a job's files");
  std::vector<std::string> paths;
  std::string job;
  ViewChoice choice;
  logs::Places places;
  report_command
      .add_option(
          "PATH", paths,
          "Records, stacktrace.VPID.PID files, logs, GPU core dumps, folders or -; this folder if there are none")
      ->type_name("");
  add_view_options(report_command, choice);
  report_command.add_option("--job", job, "Show this job, and not the newest")->type_name("NAME");
  add_place_options(report_command, places);
  add_mca_option(report_command, assignments);

  CLI::App& snapshot_command =
      *app.add_subcommand("snapshot", "Show where the ranks of a job on this node are; the job runs on");
  int pid = 0;
  const CLI::Validator is_pid = CLI::Range(1, INT_MAX).description("");
  std::string folder;
  snapshot_command.add_option("PID", pid, "The launcher, a rank or any process; your one job if there is none")
      ->check(is_pid)
      ->type_name("");
  add_view_options(snapshot_command, choice);
  snapshot_command
      .add_option("--save", folder,
                  "Put this node's record in a folder, for `rankstack report` to merge with those of others")
      ->type_name("DIR")
      ->excludes("--format", "--output");
  add_mca_option(snapshot_command, assignments);

  CLI::App& gstack_command = *app.add_subcommand("gstack", "Print the threads of one running process, as gstack does");
  gstack_command.add_option("PID", pid, "The process")->required()->check(is_pid)->type_name("");

  CLI::App& symbolize_command =
      *app.add_subcommand("symbolize", "Copy a log, adding function, file and line to each frame");
  add_mca_option(symbolize_command, assignments);
  std::vector<std::string> logs;
  std::string object;
  auto* logs_option =
      symbolize_command.add_option("FILE", logs, "Logs; standard input if there are none")->type_name("");
  auto* exe_option = add_place_options(symbolize_command, places);
  symbolize_command.add_option("--obj", object, "Read one hex address a line, and answer as llvm-symbolizer does")
      ->type_name("FILE")
      ->excludes(logs_option)
      ->excludes(exe_option);

  CLI::App& probe_command =
      *app.add_subcommand("probe", "Show the state of this node's network, GPUs and topology; exit with 1 at a fault");
  probe_command.add_option("--format", choice.format, "The form of the answer; text by default")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
  add_mca_option(probe_command, assignments);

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
  if (report_command) return report(assignments, places, paths, choice, job);
  if (snapshot_command) return snapshot(assignments, pid != 0 ? std::optional(pid) : std::nullopt, choice, folder);
  if (gstack_command) return gstack(pid);
  if (symbolize_command && symbolize_command.count("--obj") != 0) {
    return symbolize_addresses(assignments, places, object);
  }
  if (symbolize_command) return symbolize_logs(assignments, places, logs);
  if (probe_command) return probe(assignments, choice.format == "json");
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
