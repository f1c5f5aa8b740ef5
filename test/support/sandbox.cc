#include "test/support/sandbox.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

namespace rankstack::test {
namespace {

using namespace std::chrono_literals;

std::string given(const char* variable) {
  const char* value = getenv(variable);
  if (value == nullptr) throw std::runtime_error(fmt::format("{} is not set; run the tests with make check", variable));
  return value;
}

fs::path make_folder_in(const fs::path& parent) {
  std::string path = parent / "rankstack-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot make " + path);
  fs::permissions(path, fs::perms(0755));
  return fs::canonical(path);
}

bool within(std::chrono::seconds limit, const std::function<bool()>& condition) {
  for (const auto end = std::chrono::steady_clock::now() + limit; !condition(); std::this_thread::sleep_for(2ms)) {
    if (std::chrono::steady_clock::now() > end) return false;
  }
  return true;
}

void redirect(int fd, const fs::path& path, int flags) { dup2(open(path.c_str(), flags, 0644), fd); }

}  // namespace

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

std::string read_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

void write_file(const fs::path& path, std::string_view text) {
  fs::create_directories(path.parent_path());
  std::ofstream(path) << text;
}

fs::path source_folder() { return given("RANKSTACK_TEST_SOURCE"); }

const fs::path& scratch_folder() {
  static const struct Scratch {
    fs::path path = make_folder_in(fs::temp_directory_path());
    ~Scratch() {
      std::error_code ignored;
      fs::remove_all(path, ignored);
    }
  } scratch;
  return scratch.path;
}

Installation::Installation(const fs::path& root)
    : bindir(root.native() + given("RANKSTACK_TEST_BINDIR")),
      libdir(root.native() + given("RANKSTACK_TEST_LIBDIR")),
      includedir(root.native() + given("RANKSTACK_TEST_INCLUDEDIR")) {
  fs::copy(given("RANKSTACK_TEST_STAGE"), root, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
}

const Installation& installed() {
  static const Installation installation(scratch_folder() / "installed");
  return installation;
}

int Outcome::signal() const { return WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0; }
int Outcome::exit_code() const { return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : -1; }

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << fmt::format("exit code {}, signal {}\n-- stdout:\n{}-- stderr:\n{}", outcome.exit_code(),
                               outcome.signal(), outcome.out, outcome.err);
}

Sandbox::Sandbox() : root(make_folder_in(scratch_folder())), home(root / "home"), work(root / "work") {
  for (const fs::path& folder : {home, work, root / "tmp"}) {
    fs::create_directory(folder);
    fs::permissions(folder, fs::perms::all);
  }
  environment = {{"HOME", home},
                 {"TMPDIR", root / "tmp"},
                 {"LC_ALL", "C"},
                 // A sanitized `rankstack run` would otherwise turn off the cores of the program that it starts.
                 {"ASAN_OPTIONS", "disable_coredump=0"},
                 {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                 {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                 // Jobs stay in shared memory and on loopback.
                 {"OMPI_MCA_btl", "^tcp,openib,ofi,uct,usnic"},
                 {"OMPI_MCA_pml", "ob1"},
                 {"OMPI_MCA_oob_tcp_if_include", "lo"},
                 {"UCX_TLS", "self,posix"},
                 // mpirun 4.1 otherwise waits two seconds after a crash.
                 {"OMPI_MCA_odls_base_sigkill_timeout", "0"}};
  use(installed());
}

Sandbox::~Sandbox() {
  for (const int pid : running_) {
    kill(-pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }
  std::error_code ignored;
  fs::remove_all(root, ignored);
}

void Sandbox::use(const Installation& installation) {
  environment["PATH"] = installation.bindir.native() + ":/usr/bin:/bin:/usr/sbin:/sbin";
  environment["PKG_CONFIG_PATH"] = installation.libdir / "pkgconfig";
}

int Sandbox::start(const Words& command) {
  write_file(root / "input", input);
  const int pid = fork();
  if (pid != 0) return running_.emplace_back(pid);

  setpgid(0, 0);
  redirect(STDIN_FILENO, root / "input", O_RDONLY);
  redirect(STDOUT_FILENO, root / fmt::format("{}.out", getpid()), O_WRONLY | O_CREAT | O_APPEND);
  redirect(STDERR_FILENO, root / fmt::format("{}.err", getpid()), O_WRONLY | O_CREAT | O_APPEND);
  for (const auto& [resource, soft] : {std::pair(RLIMIT_CORE, 0), std::pair(RLIMIT_STACK, 8 << 20)}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = soft;
    setrlimit(resource, &limit);
  }
  clearenv();
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  fs::current_path(work);
  close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
  if (before_exec) before_exec();

  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  perror(arguments[0]);
  _exit(127);
}

Outcome Sandbox::wait(int pid) {
  Outcome outcome{.pid = pid};
  if (within(patience, [&] { return waitpid(pid, &outcome.wait_status, WNOHANG) == pid; })) {
    std::erase(running_, pid);
  } else {
    ADD_FAILURE() << "process " << pid << " hangs";
  }
  outcome.out = read_file(root / fmt::format("{}.out", pid));
  outcome.err = stderr_so_far(pid);
  // From a reporter or a command that was built with sanitizers.
  EXPECT_THAT(outcome.err,
              testing::Not(testing::ContainsRegex("runtime error:|SUMMARY: .*(opal|mca|util)/|LeakSanitizer")));
  return outcome;
}

std::string Sandbox::stderr_so_far(int pid) const { return read_file(root / fmt::format("{}.err", pid)); }

Words Sandbox::files() const {
  Words names;
  for (const fs::directory_entry& entry : fs::directory_iterator(work)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::vector<int> Sandbox::live_processes() const {
  std::vector<int> pids;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    std::error_code gone;
    if (fs::read_symlink(entry.path() / "cwd", gone) == work) pids.push_back(std::stoi(entry.path().filename()));
  }
  return pids;
}

void allow_cores() {
  const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
  setrlimit(RLIMIT_CORE, &unlimited);
  // Only private memory, to keep the cores small.
  std::ofstream("/proc/self/coredump_filter") << "0x11";
}

std::string why_no_cores() {
  rlimit limit{};
  getrlimit(RLIMIT_CORE, &limit);
  const bool is_possible =
      limit.rlim_max == RLIM_INFINITY && read_file("/proc/sys/kernel/core_pattern").starts_with("core");
  return is_possible ? "" : "the hard core limit or kernel.core_pattern keeps cores from the working folder";
}

bool eventually(const std::function<bool()>& condition) { return within(60s, condition); }

}  // namespace rankstack::test
