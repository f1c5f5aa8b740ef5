// Runs real processes in a folder and a HOME of their own, with a clean environment and an installed rankstack.
#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace rankstack::test {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words operator+(Words left, const Words& right);

std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view text);

fs::path source_folder();
// A folder that all users can read, removed when the tests end.
const fs::path& scratch_folder();

// A copy of what `make install` made, so every test also shows that the prefix can be moved.
struct Installation {
  explicit Installation(const fs::path& root);

  fs::path bindir;
  fs::path libdir;
  fs::path includedir;
};

const Installation& installed();

struct Outcome {
  int pid = 0;
  int wait_status = 0;
  std::string out;
  std::string err;

  int signal() const;     // that killed it, or 0
  int exit_code() const;  // -1 if it was killed
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

class Sandbox {
 public:
  Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  // A process that outlasts `patience` is killed, and fails the test.
  Outcome run(const Words& command) { return wait(start(command)); }
  int start(const Words& command);
  Outcome wait(int pid);
  std::string stderr_so_far(int pid) const;

  void set(const std::string& parameter, const std::string& value) { environment["OMPI_MCA_" + parameter] = value; }
  void use(const Installation& installation);

  // The names in the working folder, sorted.
  Words files() const;
  // Processes, other than zombies, whose folder is the working folder.
  std::vector<int> live_processes() const;

  fs::path root;
  fs::path home;
  fs::path work;
  std::map<std::string, std::string> environment;
  std::string input;  // for standard input
  std::function<void()> before_exec;
  std::chrono::seconds patience{120};

 private:
  std::vector<int> running_;
};

// For before_exec.
void allow_cores();
// Empty if a process that crashes can leave a core in its folder.
std::string why_no_cores();

// Whether `condition` came true within a minute.
bool eventually(const std::function<bool()>& condition);

}  // namespace rankstack::test
