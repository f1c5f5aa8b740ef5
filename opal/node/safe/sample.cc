#include "opal/node/safe/sample.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <optional>

#include "util/safe/dumpable.h"
#include "util/safe/mappings.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::node {
namespace {

namespace cpu = safe::cpu;
using safe::sys;

safe::ScopedFd open_of_thread(int tasks, int thread, const char* name) {
  return safe::open_at(tasks, safe::FixedText<32>(thread, '/', name).c_str());
}

// The file has "running", or else ends with the stack pointer and the program counter.
std::optional<cpu::Registers> read_blocked_position(int file) {
  std::array<char, 256> buffer;
  const long size = sys(SYS_pread64, file, buffer.data(), buffer.size(), 0);
  std::string_view rest = safe::trim({buffer.data(), static_cast<size_t>(std::max(size, 0L))});
  cpu::Registers registers{};
  while (!rest.empty()) {
    const auto word = safe::parse_number<uint64_t>(safe::skip(safe::take_word(rest), 2), 16);
    registers[cpu::stack_pointer] = std::exchange(registers[cpu::program_counter], word.value_or(0));
  }
  return registers[cpu::stack_pointer] != 0 ? std::optional(registers) : std::nullopt;
}

}  // namespace

safe::ScopedFd make_memory_file() { return safe::ScopedFd(sys(SYS_memfd_create, "rankstack", MFD_CLOEXEC)); }

ThreadStatus read_thread_status(int tasks, int thread) {
  ThreadStatus status;
  std::array<char, 2048> buffer;
  safe::for_each_piece(open_of_thread(tasks, thread, "status").get(), '\n', buffer, [&](std::string_view value) {
    const std::string_view label = safe::take_field(value, "\t");
    if (label == "Name:") safe::Text(status.name) << value;
    if (label == "State:" && !value.empty()) status.state = value[0];
    if (label == "voluntary_ctxt_switches:") status.sleeps = safe::parse_number<uint64_t>(value).value_or(0);
    if (label == "nonvoluntary_ctxt_switches:") status.preemptions = safe::parse_number<uint64_t>(value).value_or(0);
  });
  return status;
}

bool SampleWriter::copy_mappings(int maps) {
  // Writing past the limit would raise SIGXFSZ.
  rlimit file_size{};
  sys(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &file_size);
  most_size_ = file_size.rlim_cur;
  if (!pages_ || maps_copy_ < 0 || threads_ < 0) return false;

  const std::span buffer = pages_.characters().first(64 << 10);
  long total = 0;
  for (long count = 0; (count = sys(SYS_read, maps, buffer.data(), buffer.size())) > 0; total += count) {
    if (static_cast<uint64_t>(total + count) > most_size_) return false;
    if (sys(SYS_pwrite64, maps_copy_, buffer.data(), count, total) != count) return false;
  }

  const std::span room(reinterpret_cast<Extent*>(pages_.bytes().data()), pages_.bytes().size() / sizeof(Extent));
  size_t count = 0;
  safe::for_each_mapping(maps_copy_, [&](const safe::Mapping& mapping, std::string_view /*path*/) {
    if (mapping.writable && count < room.size()) room[count++] = {mapping.start, mapping.end};
  });
  writable_ = room.first(count);
  return sys(SYS_lseek, maps_copy_, 0, SEEK_SET) == 0 && total > 0;
}

bool SampleWriter::write(const void* bytes, uint64_t size, uint64_t offset) const {
  return offset + size <= most_size_ && sys(SYS_pwrite64, threads_, bytes, size, offset) == static_cast<long>(size);
}

// The kernel does the reading, so memory that is gone gives an error and not a fault.
bool SampleWriter::copy(uint64_t address, uint64_t size, uint64_t offset) const {
  if (memory_ == own_memory || size == 0) return write(reinterpret_cast<const void*>(address), size, offset);
  std::byte* buffer = buffer_.bytes().data();
  return sys(SYS_pread64, memory_, buffer, size, address) == static_cast<long>(size) && write(buffer, size, offset);
}

// The kernel's frame for a handler names the alternate stack that it lies on.
uint64_t SampleWriter::find_interrupted_stack(const SampledThread& entry, uint64_t offset) const {
  constexpr size_t needed = offsetof(ucontext_t, uc_mcontext) + sizeof(mcontext_t);
  const uint64_t size = std::min<uint64_t>(entry.stack_size, 64 << 10);
  const uint64_t sp = entry.state.registers[cpu::stack_pointer];
  alignas(ucontext_t) std::array<std::byte, 16 << 10> window;
  for (uint64_t start = -entry.stack_start % 8; start + needed <= size; start += window.size() - needed) {
    const long count =
        sys(SYS_pread64, threads_, window.data(), std::min<uint64_t>(window.size(), size - start), offset + start);
    for (long place = 0; place + static_cast<long>(needed) <= count; place += 8) {
      const auto* context = reinterpret_cast<const ucontext_t*>(&window[place]);
      const auto is_on_it = [&](uint64_t address) {
        return address - reinterpret_cast<uint64_t>(context->uc_stack.ss_sp) < context->uc_stack.ss_size;
      };
      if (context->uc_link != nullptr || context->uc_flags > 0xff || context->uc_stack.ss_size > 1U << 30 ||
          !is_on_it(sp))
        continue;
      const uint64_t interrupted = cpu::registers_of(context->uc_mcontext)[cpu::stack_pointer];
      if (!is_on_it(interrupted)) return interrupted;
    }
  }
  return 0;
}

bool SampleWriter::add(SampledThread entry, safe::FunctionRef<bool()> has_kept_still) {
  const uint64_t sp = entry.state.registers[cpu::stack_pointer];
  const auto stack = std::ranges::upper_bound(writable_, sp, {}, &Extent::end);
  if (sp != 0 && stack != writable_.end() && sp + most_stack > stack->start) {
    // The main thread's stack may have grown since the mappings were read.
    entry.stack_start = std::max(sp - cpu::reach_below_stack_pointer, std::min(sp, stack->start));
    entry.stack_size = std::min(stack->end - entry.stack_start, most_stack);
  }
  const uint64_t offset = size_.fetch_add(sizeof entry + entry.stack_size);
  bool is_good = copy(entry.stack_start, entry.stack_size, offset + sizeof entry);
  SampledThread outer{{entry.state.id, {}, {}}, 0, 0, Sampled::memory};
  uint64_t& outer_sp = outer.state.registers[cpu::stack_pointer];
  if (is_good && entry.how > Sampled::missed) outer_sp = find_interrupted_stack(entry, offset + sizeof entry);
  if (outer_sp != 0) add(outer, has_kept_still);
  is_good = is_good && has_kept_still();
  if (!is_good) entry.how = Sampled::void_entry;
  return write(&entry, sizeof entry, offset) && is_good;
}

void SampleWriter::add_whole(const ThreadState& state) {
  if (!add({state, 0, 0, Sampled::whole}, [] { return true; })) {
    add({{state.id, state.name, {}}, 0, 0, Sampled::missed}, [] { return true; });
  }
}

bool SampleWriter::add_if_blocked(int tasks, int thread) {
  safe::ScopedFd file = open_of_thread(tasks, thread, "syscall");
  if (file.error() == EACCES && memory_ == own_memory) {
    const safe::ScopedDumpable for_a_moment;
    file = open_of_thread(tasks, thread, "syscall");
  }
  const auto position = read_blocked_position(file.get());
  if (!position) return false;
  const ThreadStatus before = read_thread_status(tasks, thread);
  // Had it run since, it would either be running still or have left its processor once more.
  return add({{thread, before.name, *position}, 0, 0, Sampled::blocked}, [&] {
    return read_blocked_position(file.get()) == position && read_thread_status(tasks, thread) == before;
  });
}

void SampleWriter::add_own(Sampled how, const void* start, size_t size) {
  SampledThread entry{{safe::process_id(), {}, {}}, reinterpret_cast<uint64_t>(start), size, how};
  const uint64_t offset = size_.fetch_add(sizeof entry + size);
  if (!write(start, size, offset + sizeof entry)) entry.how = Sampled::void_entry;
  write(&entry, sizeof entry, offset);
}

void SampleWriter::add_missed(int tasks, int thread) {
  const ThreadStatus status = read_thread_status(tasks, thread);
  if (!status.has_ended()) add({{thread, status.name, {}}, 0, 0, Sampled::missed}, [] { return true; });
}

}  // namespace rankstack::node
