#include "mca/language/python/interpreter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>
#include <stdexcept>

#include "mca/language/python/lines.h"
#include "util/safe/cpu.h"

namespace rankstack::mca::language_python {
namespace {

constexpr size_t most_frames = 100'000;
constexpr uint64_t longest_name = 4096;
constexpr uint64_t largest_line_table = 1 << 24;

}  // namespace

Interpreter::Interpreter(const process::AddressSpace& space, const process::ModuleSymbols& symbols, uint64_t runtime)
    : space_(space), runtime_(runtime) {
  // Before 3.11 it does not export its number, and is known by a function that came with it.
  int minor = symbols.find("PyAIter_Check") ? 10 : (symbols.find("PyFrame_GetCode") ? 9 : 0);
  if (const auto address = symbols.find("Py_Version")) {
    uint32_t version = 0;
    space.read(*address, version);
    minor = static_cast<int>(version >> 16 & 0xff);
  }
  const auto* known = std::ranges::find(layouts, minor, &Layout::minor_version);
  if (known == layouts.end()) {
    throw std::runtime_error(minor != 0 ? fmt::format("Python 3.{}", minor) : "a Python before 3.9");
  }
  layout_ = *known;
  if (layout_.first_interpreter != listed) return;
  if (field(runtime, listed_free_threading) != 0)
    throw std::runtime_error(fmt::format("free-threaded Python 3.{}", minor));
  layout_.first_interpreter = field<int>(runtime, listed_first_interpreter);
  layout_.next_interpreter = field<int>(runtime, listed_next_interpreter);
  layout_.first_thread = field<int>(runtime, listed_first_thread);
}

std::multimap<int, uint64_t> Interpreter::threads() const {
  std::multimap<int, uint64_t> found;
  std::set<uint64_t> seen{0};
  for (uint64_t state = field(runtime_, layout_.first_interpreter); seen.insert(state).second;
       state = field(state, layout_.next_interpreter)) {
    for (uint64_t thread = field(state, layout_.first_thread);
         seen.insert(thread).second && field(thread, interpreter_of_thread) == state;
         thread = field(thread, next_thread)) {
      found.emplace(field<int>(field(thread, layout_.pthread), safe::cpu::thread_id_offset), thread);
    }
  }
  return found;
}

// One that has just returned or yielded has no caller either.
bool Interpreter::may_be_outermost(const RawFrame& frame) const {
  if (layout_.instructions == absent) return frame.owner == executing_in(layout_.minor_version);
  return layout_.is_entry != absent ? frame.owner != owned_by_generator : frame.owner == owned_by_c_stack;
}

std::optional<std::vector<Interpreter::RawFrame>> Interpreter::read_chain(uint64_t thread) const {
  uint64_t c_frame = field(thread, layout_.c_frame);
  std::vector<RawFrame> chain;
  bool is_whole = true;
  std::set<uint64_t> seen{0};
  std::array<std::byte, 128> bytes{};
  const auto member = [&]<class T>(int offset, T value) {
    if (offset != absent) std::memcpy(&value, &bytes[offset], sizeof value);
    return value;
  };
  const bool has_pointer = layout_.instructions != absent;
  const size_t size = std::max(layout_.position + sizeof(uint64_t), layout_.owner_or_state + sizeof(uint8_t));
  for (uint64_t address = field(layout_.c_frame != absent ? c_frame : thread, layout_.current_frame);
       seen.insert(address).second && chain.size() < most_frames && space_.read_now(address, bytes.data(), size);
       address = member(layout_.previous_frame, uint64_t{0})) {
    RawFrame frame{address,
                   member(layout_.code, uint64_t{0}),
                   0,
                   member(layout_.owner_or_state, uint8_t{0}),
                   member(layout_.is_entry, uint8_t{!has_pointer}) != 0,
                   0};
    frame.offset = has_pointer
                       ? static_cast<int64_t>(member(layout_.position, uint64_t{0}) - frame.code - layout_.instructions)
                       : int64_t{member(layout_.position, 0)} * (layout_.minor_version == 10 ? 2 : 1);
    if (frame.is_entry) frame.anchor = std::exchange(c_frame, field(c_frame, layout_.previous_c_frame));
    chain.push_back(frame);
    is_whole =
        chain.size() == most_frames || (member(layout_.previous_frame, uint64_t{0}) == 0 && may_be_outermost(frame));
  }
  // Where nothing moves, it is damage that has broken the chain, and its start is still right.
  if (!is_whole && space_.has_gone_on()) return std::nullopt;
  return chain;
}

std::optional<std::string> Interpreter::read_str(uint64_t object) const {
  const auto state = field<uint8_t>(object, state_of_str);
  const size_t width = state >> 2 & 7;
  const bool is_compact = (state & 32) != 0;
  const bool is_ascii = (state & 64) != 0;
  const uint64_t length = field(object, size_of_object);
  if (!is_compact || (width != 1 && width != 2 && width != 4) || length > longest_name) return std::nullopt;
  std::string bytes(length * width, '\0');
  if (!space_.read_now(object + (is_ascii ? layout_.ascii_letters : layout_.other_letters), bytes.data(),
                       bytes.size())) {
    return std::nullopt;
  }
  std::u32string letters(length, 0);
  for (size_t index = 0; index < length; ++index) {
    char32_t& letter = letters[index];
    std::memcpy(&letter, &bytes[index * width], width);
    // Python keeps a path's stray bytes as halves of pairs, which UTF-8 does not have.
    if ((letter >= 0xd800 && letter < 0xe000) || letter > 0x10ffff) letter = U'\ufffd';
  }
  return std::filesystem::path(letters).string();
}

std::optional<Interpreter::Code> Interpreter::read_code(uint64_t object) const {
  if (space_.read_string(field(field(object, type_of_object), name_of_type), sizeof "code") != "code")
    return std::nullopt;
  const auto name = read_str(field(object, layout_.name));
  const auto file = read_str(field(object, layout_.file));
  if (!name || !file) return std::nullopt;
  Code code{*name, *file, field<int>(object, layout_.first_line), field<int>(object, layout_.first_traceable), {}};
  const uint64_t table = field(object, layout_.line_table);
  code.line_table.resize(std::min(field(table, size_of_object), largest_line_table));
  if (!space_.read_now(table + contents_of_bytes, code.line_table.data(), code.line_table.size())) return std::nullopt;
  return code;
}

std::optional<std::vector<PythonFrame>> Interpreter::frames_of(uint64_t thread) {
  auto first_look = read_chain(thread);
  const auto second_look = read_chain(thread);
  if (!first_look || !second_look) return std::nullopt;
  std::vector<RawFrame>& chain = *first_look;
  // Of a thread that runs, only the outer frames that stayed as they were are certain to belong together. The
  // innermost of those may have moved on.
  const std::vector<RawFrame>& again = *second_look;
  auto [kept, other] = std::mismatch(chain.rbegin(), chain.rend(), again.rbegin(), again.rend());
  if (kept != chain.rend() && other != again.rend() && kept->address == other->address && kept->code == other->code)
    ++kept;
  if (kept == chain.rbegin() && !chain.empty()) return std::nullopt;
  chain.erase(chain.begin(), kept.base());

  std::vector<PythonFrame> frames;
  for (const RawFrame& frame : chain) {
    const bool is_on_c_stack = layout_.instructions != absent && frame.owner == owned_by_c_stack;
    const auto [known, is_new] = codes_.try_emplace(frame.code);
    std::optional<Code>& code = known->second;
    if (is_new && !is_on_c_stack) code = read_code(frame.code);
    // Python does not show a frame that it is still setting up.
    const bool is_unfinished = code && layout_.instructions != absent && frame.owner != owned_by_generator &&
                               frame.offset < 2 * int64_t{code->first_traceable};
    if (code && !is_unfinished && !is_on_c_stack) {
      frames.push_back({code->name.c_str(), code->file.c_str(),
                        line_at(layout_.minor_version, code->line_table, code->first_line, frame.offset)});
    } else if (!code && !is_on_c_stack) {
      frames.push_back({"??", "", 0});
    }
    if ((frame.is_entry || is_on_c_stack) && !frames.empty() && !frames.back().is_entry) {
      frames.back().is_entry = true;
      frames.back().anchor = is_on_c_stack ? frame.address : frame.anchor;
    }
  }
  return frames;
}

}  // namespace rankstack::mca::language_python
