// The command line of `rankstack`. The man pages and the completion for bash are made from its help.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <exception>

#include "config.h"
#include "opal/render/view_formats.h"
#include "opal/tools/command.h"
#include "opal/tools/suggestion.h"

namespace rankstack::tools {
namespace {

constexpr int wrong_call = 2;

// Of all commands. Each takes those that it declares.
struct Arguments {
  Assignments assignments;
  std::string program;
  std::vector<std::string> paths;
  std::string job;
  std::string object;
  std::string folder;
  ViewChoice choice;
  logs::Places places;
  int pid = 0;
  bool is_parsable = false;
  bool for_system = false;
};

CLI::App& add_command(CLI::App& app, const char* name, const char* summary,
                      std::initializer_list<const char*> examples) {
  return *app.add_subcommand(name, summary)
              ->group("Commands")
              ->footer(fmt::format("Examples:\n  {}", fmt::join(examples, "\n  ")));
}

void add_mca_option(CLI::App& command, Arguments& given) {
  command.add_option("--mca", given.assignments, "Set a parameter; `rankstack info` lists them")
      ->type_name("NAME VALUE")
      ->allow_extra_args(false);
}

void add_place_options(CLI::App& command, Arguments& given) {
  const CLI::Validator is_folder = CLI::ExistingDirectory.description("");
  command.add_option("--exe", given.places.programs, "The program that ran, or one of its libraries")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command.add_option("--search", given.places.folders, "Look for binaries and debug files below this folder")
      ->check(is_folder)
      ->type_name("DIR")
      ->allow_extra_args(false);
  command.add_option("--sysroot", given.places.sysroot, "A copy of the root of the machine that the log is from")
      ->check(is_folder)
      ->type_name("DIR");
}

void add_format_option(CLI::App& command, Arguments& given, const std::vector<std::string>& names) {
  command.add_option("--format", given.choice.format, "The form of the output; text by default")
      ->transform(CLI::IsMember(names, CLI::ignore_case).description(""))
      ->type_name(fmt::format("{}", fmt::join(names, "|")));
}

void add_view_options(CLI::App& command, Arguments& given) {
  std::vector<std::string> names;
  names.reserve(render::view_formats.size());
  for (const render::ViewFormat& format : render::view_formats) names.emplace_back(format.name);
  add_format_option(command, given, names);
  command.add_option("-o,--output", given.choice.file, "Write the view to this file")->type_name("FILE");
}

CLI::Option* add_pid(CLI::App& command, Arguments& given, const char* help) {
  return command.add_option("PID", given.pid, help)->check(CLI::Range(1, INT_MAX).description(""))->type_name("");
}

void declare_run(CLI::App& app, Arguments& given) {
  CLI::App& command = add_command(app, "run", "Run a program with rankstack preloaded, under any launcher or none",
                                  {"rankstack run ./solver", "srun -n 4 rankstack run ./solver",
                                   "mpirun -n 4 rankstack run --mca opal_stacktrace_output file ./solver"});
  add_mca_option(command, given);
  command.add_option("PROGRAM", given.program, "The program, followed by its arguments")->required()->type_name("");
}

void declare_report(CLI::App& app, Arguments& given) {
  CLI::App& command =
      add_command(app, "report", "Show who failed and where all ranks were, from a job's files",
                  {"rankstack report", "rankstack report job.log", "rankstack report --format html -o job.html"});
  command
      .add_option(
          "PATH", given.paths,
          "Records, stacktrace.VPID.PID files, logs, GPU core dumps, folders or -; this folder if there are none")
      ->type_name("");
  add_view_options(command, given);
  command.add_option("--job", given.job, "Show this job, and not the newest")->type_name("NAME");
  add_place_options(command, given);
  add_mca_option(command, given);
}

void declare_snapshot(CLI::App& app, Arguments& given) {
  CLI::App& command = add_command(
      app, "snapshot", "Show where the ranks of a running job are; under `run`, name its deadlock",
      {"rankstack snapshot", "rankstack snapshot --format html -o job.html 4711", "rankstack snapshot --save shots"});
  add_pid(command, given, "The launcher, a rank or any process; your one job if there is none");
  add_view_options(command, given);
  command
      .add_option("--save", given.folder,
                  "Put this node's record in a folder, for `rankstack report` to merge with those of others")
      ->type_name("DIR")
      ->excludes("--format", "--output");
  add_mca_option(command, given);

  CLI::App& gstack =
      add_command(app, "gstack", "Print the threads of one running process, as gstack does", {"rankstack gstack 4711"});
  add_pid(gstack, given, "The process")->required();
}

void declare_symbolize(CLI::App& app, Arguments& given) {
  CLI::App& command = add_command(app, "symbolize", "Copy a log, adding function, file and line to each frame",
                                  {"rankstack symbolize < job.log", "rankstack symbolize --exe ./solver job.log",
                                   "echo 0x1234 | rankstack symbolize --obj ./solver"});
  command.add_option("FILE", given.paths, "Logs; standard input if there are none")->type_name("");
  add_place_options(command, given);
  command.add_option("--obj", given.object, "Read one hex address a line, and answer as llvm-symbolizer does")
      ->type_name("FILE")
      ->excludes("FILE", "--exe");
  add_mca_option(command, given);
}

void declare_probe(CLI::App& app, Arguments& given) {
  CLI::App& command =
      add_command(app, "probe", "Show the state of this node's network, GPUs and topology; exit with 1 at a fault",
                  {"rankstack probe", "rankstack probe --format json --mca opal_stacktrace_probe verbs"});
  add_format_option(command, given, {"text", "json"});
  add_mca_option(command, given);
}

void declare_info(CLI::App& app, Arguments& given) {
  CLI::App& command = add_command(app, "info", "List the components, the parameters and who gets each signal",
                                  {"rankstack info", "rankstack info --parsable | grep :value:"});
  command.add_flag("--parsable,--parseable", given.is_parsable, "One fact on each line, as ompi_info --parsable");
  add_mca_option(command, given);
}

void declare_enable(CLI::App& app, Arguments& given) {
  for (CLI::App* command :
       {&add_command(app, "enable", "Have Open MPI load rankstack in all of your jobs",
                     {"rankstack enable", "rankstack enable --system"}),
        &add_command(app, "disable", "Undo `rankstack enable`", {"rankstack disable", "rankstack disable --system"})}) {
    command->add_flag("--system", given.for_system, "For all users of the Open MPI whose ompi_info is on PATH");
  }
}

// CLI11 would split an argument such as "[a,b]", so what follows the program's name is kept from it.
int count_own_arguments(int argc, char** argv) {
  if (argc < 2 || argv[1] != std::string_view("run")) return argc;
  int index = 2;
  while (index < argc && argv[index] == std::string_view("--mca")) index += 3;
  if (index < argc && argv[index] == std::string_view("--")) ++index;
  return std::min(index + 1, argc);
}

// Names the first word that is not understood, and what it may have been meant for.
std::string explain_wrong_call(const CLI::App* app, const CLI::Error& error) {
  const bool has_command = app->remaining().empty() && !app->get_subcommands().empty();
  const CLI::App& command = has_command ? *app->get_subcommands().front() : *app;
  std::string problem = error.what();
  if (const std::vector<std::string> unknown = command.remaining(); !unknown.empty() && unknown[0] != "--") {
    const std::string& word = unknown[0];
    std::vector<std::string> names;
    for (const CLI::App* each : command.get_subcommands({})) names.push_back(each->get_name());
    for (const CLI::Option* option : command.get_options(&CLI::Option::nonpositional))
      names.push_back(option->get_name());
    const char* kind = has_command ? "expected here" : "a command";
    problem = fmt::format("{} is not {}", word, word.starts_with('-') ? "an option here" : kind);
    if (!has_command && word.find('/') != std::string::npos) {
      problem +=
          fmt::format("; did you mean `rankstack {} {}`?", access(word.c_str(), X_OK) == 0 ? "run" : "report", word);
    } else if (const auto name = nearest_name(word, names)) {
      problem += fmt::format("; did you mean {}?", *name);
    }
  }
  return fmt::format("rankstack: {}\nSee `rankstack {}--help`.\n", render::escaped(problem),
                     has_command ? command.get_name() + " " : "");
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Tells which rank of an MPI job failed, at which line, and where the others were", "rankstack");
  app.set_version_flag("--version", "rankstack " PACKAGE_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message(explain_wrong_call);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  app.footer(
      "Examples:\n"
      "  rankstack enable && mpirun --mca opal_stacktrace_output file -n 4 ./solver\n"
      "  rankstack report\n"
      "  srun -n 4 rankstack run ./solver 2> job.log\n"
      "  rankstack report job.log\n"
      "  rankstack snapshot --format html -o job.html\n"
      "  rankstack symbolize < job.log\n"
      "  rankstack report --help");
  Arguments given;
  for (const auto declare : {declare_run, declare_report, declare_snapshot, declare_symbolize, declare_probe,
                             declare_info, declare_enable}) {
    declare(app, given);
  }

  const int own_count = count_own_arguments(argc, argv);
  try {
    app.parse(own_count, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrong_call;
  }
  const auto is = [&](const char* name) { return app.got_subcommand(name); };
  const Assignments& assignments = given.assignments;
  if (is("run")) return run(assignments, argv + own_count - 1);
  if (is("report")) return report(assignments, given.places, given.paths, given.choice, given.job);
  if (is("snapshot")) {
    return snapshot(assignments, given.pid != 0 ? std::optional(given.pid) : std::nullopt, given.choice, given.folder);
  }
  if (is("gstack")) return gstack(given.pid);
  if (is("symbolize") && app.get_subcommand("symbolize")->count("--obj") != 0) {
    return symbolize_addresses(assignments, given.places, given.object);
  }
  if (is("symbolize")) return symbolize_logs(assignments, given.places, given.paths);
  if (is("probe")) return probe(assignments, given.choice.format == "json");
  if (is("info")) return info(assignments, given.is_parsable);
  if (is("enable")) return enable(given.for_system);
  if (is("disable")) return disable(given.for_system);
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
