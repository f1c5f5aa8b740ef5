// Reads CPython's threads and frames from outside. The process may be running, and its memory may hold anything.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "mca/language/python/layouts.h"
#include "util/process/module_file.h"

namespace rankstack::mca::language_python {

struct PythonFrame {
  const char* function;
  const char* file;
  int line;
  bool is_entry = false;  // it is the outermost that one call of the interpreter's loop runs
  uint64_t anchor = 0;    // of such a frame: an address in that call's part of the C stack, if the version has one
};

class Interpreter {
 public:
  // Throws std::runtime_error, with words for the report, if its version is not known.
  Interpreter(const process::AddressSpace& space, const process::ModuleSymbols& symbols, uint64_t runtime);

  // The address of each PyThreadState, by the id of its thread.
  std::multimap<int, uint64_t> threads() const;
  // Innermost first; nothing if they changed while they were read. Their names live as long as this.
  std::optional<std::vector<PythonFrame>> frames_of(uint64_t thread);

 private:
  struct Code {
    std::string name;
    std::string file;
    int first_line;
    int first_traceable;
    std::vector<uint8_t> line_table;
  };

  struct RawFrame {
    uint64_t address;
    uint64_t code;
    int64_t offset;  // into the instructions
    int owner;
    bool is_entry;
    uint64_t anchor;

    bool operator==(const RawFrame&) const = default;
  };

  template <class T = uint64_t>
  T field(uint64_t object, int offset) const {
    T value{};
    return object != 0 && offset >= 0 && space_.read_now(object + offset, &value, sizeof value) ? value : T();
  }

  bool may_be_outermost(const RawFrame& frame) const;
  std::optional<std::vector<RawFrame>> read_chain(uint64_t thread) const;
  std::optional<std::string> read_str(uint64_t object) const;
  std::optional<Code> read_code(uint64_t object) const;

  const process::AddressSpace& space_;
  uint64_t runtime_;
  Layout layout_{};
  std::map<uint64_t, std::optional<Code>> codes_;
};

}  // namespace rankstack::mca::language_python
