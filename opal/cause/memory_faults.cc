// Causes of a fault at an address: by the pointer that was used, and by what is mapped there.
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "opal/cause/evidence.h"
#include "util/process/byte_size.h"
#include "util/process/unwind_tables.h"
#include "util/safe/strings.h"

namespace rankstack::cause {
namespace {

namespace cpu = safe::cpu;
using process::Instruction;
using process::Region;

constexpr uint64_t page_size = 4096;

std::optional<bool> was_write(const Evidence& evidence) {
  const auto context = evidence.target.signal_context();
  return context ? cpu::was_write(*context) : std::nullopt;
}

const char* name_access(const Evidence& evidence) {
  const auto is_write = was_write(evidence);
  if (!is_write) return "an access";
  return *is_write ? "a write" : "a read";
}

// The pointer through which the thread came to where it is. What should be a return address is one after a wild return
// too, now and then.
std::optional<uint64_t> pointer_just_called(const Evidence& evidence) {
  const uint64_t pc = evidence.registers[cpu::program_counter];
  cpu::Registers before = evidence.registers;
  const auto read = [&](uint64_t address, uint64_t& word) { return evidence.space.read(address, word); };
  if (evidence.stack.frames.size() < 2 || !cpu::return_from_entry(before, read)) return std::nullopt;
  for (uint64_t size = 2; size <= sizeof(cpu::CallSite) + 1; ++size) {
    const auto call = process::decode_instruction(evidence.space, before[cpu::program_counter] - size);
    if (!call || call->kind != Instruction::Kind::call || call->size != size) continue;
    const auto pointer = call->read_operand(evidence.space, before);
    if (pointer && cpu::landing_place(*pointer) == pc) return pointer;
  }
  // The call may have been the jump that ended a function.
  return pc == 0 || !cpu::may_have_just_returned(evidence.registers, read) ? std::optional(pc) : std::nullopt;
}

std::optional<uint64_t> bad_call_target(const Evidence& evidence) {
  const uint64_t pc = evidence.registers[cpu::program_counter];
  if (evidence.signal.address == pc && !evidence.space.is_code(pc)) return pointer_just_called(evidence);
  // An address that the processor cannot even form stops the call itself.
  const auto& call = evidence.instruction;
  if (evidence.signal.code != SI_KERNEL || !call || call->kind != Instruction::Kind::call) return std::nullopt;
  const auto target = call->read_operand(evidence.space, evidence.registers);
  return target && !evidence.space.is_code(*target) ? target : std::nullopt;
}

bool is_pointed_into(const Evidence& evidence, const Region& region) {
  const auto is_inside = [&](uint64_t address) { return region.contains(address); };
  const auto points_inside = [&](const values::Variable& variable) {
    return is_inside(safe::parse_number<uint64_t>(safe::skip(variable.value, 2), 16).value_or(0));
  };
  return std::ranges::any_of(evidence.registers, is_inside) ||
         std::ranges::any_of(evidence.process.values, [&](const record::FrameValues& frame) {
           return std::ranges::any_of(frame.arguments, points_inside) ||
                  std::ranges::any_of(frame.locals, points_inside);
         });
}

// One that has been deleted is reached through a descriptor, if the process still has one.
std::optional<uint64_t> size_of_file(const Evidence& evidence, const Region& region) {
  const std::string folder = fmt::format("/proc/self/fd/{}", evidence.target.subject().proc_fd);
  std::vector<std::string> paths{
      region.path, fmt::format("/proc/{}/map_files/{:x}-{:x}", evidence.process.pid, region.start, region.end)};
  safe::for_each_entry((folder + "/fd").c_str(), [&](std::string_view name) {
    std::array<char, 4096> target{};
    const std::string link = fmt::format("{}/fd/{}", folder, name);
    if (readlink(link.c_str(), target.data(), target.size() - 1) > 0 &&
        safe::without_deletion_mark(target.data()) == region.path)
      paths.push_back(link);
  });
  for (const std::string& path : paths) {
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == region.inode)
      return status.st_size;
  }
  return std::nullopt;
}

}  // namespace

std::string call_through_bad_pointer(const Evidence& evidence) {
  const auto target = evidence.signal.is_bad_address() ? bad_call_target(evidence) : std::nullopt;
  if (!target) return {};
  const std::string& name = evidence.target.inspection.culprit.pointer;
  const char* fault = evidence.space.region_at(*target) != nullptr ? "is data and not code" : "is not mapped";
  if (*target == 0)
    return "call through a bad pointer: " + (name.empty() ? "the function pointer" : name) + " is 0x0, a null pointer";
  return fmt::format("call through a bad pointer: {} is {:#x}, which {}", name.empty() ? "the function pointer" : name,
                     *target, fault);
}

std::string null_pointer(const Evidence& evidence) {
  const auto& address = evidence.signal.address;
  if (!evidence.is_fault(SIGSEGV, SEGV_MAPERR) || !address || *address == evidence.registers[cpu::program_counter])
    return {};
  const values::Culprit& found = evidence.target.inspection.culprit;
  if (!found.member.empty()) {
    return fmt::format("null pointer: {} {}, and {} lies at offset {:#x}", found.pointer, found.state, found.member,
                       found.member_offset);
  }
  const std::string access = fmt::format("{} at offset {:#x}", name_access(evidence), *address);
  if (!found.pointer.empty())
    return fmt::format("null pointer: {} {}{}", found.pointer, found.state, *address != 0 ? ", in " + access : "");
  // Further on, a base of 0 is as likely to be an index.
  const auto memory = evidence.instruction ? evidence.instruction->memory : std::nullopt;
  const bool has_null_base = memory && memory->base != process::no_register && memory->index == process::no_register &&
                             evidence.registers[memory->base] == 0 && *address < page_size;
  if (*address == 0) return fmt::format("null pointer: {} at 0x0", name_access(evidence));
  return has_null_base || found.is_found ? "null pointer: " + access + " from 0x0" : "";
}

std::string write_to_read_only_memory(const Evidence& evidence) {
  const uint64_t address = evidence.signal.address.value_or(0);
  const Region* region = evidence.space.region_at(address);
  if (!evidence.is_fault(SIGSEGV, SEGV_ACCERR) || was_write(evidence) != true || region == nullptr ||
      !region->readable || region->writable) {
    return {};
  }
  // Some linkers put constants in the same mapping as the code.
  const bool is_code =
      region->executable && process::unwind_rule_at(evidence.space, evidence.process.pid, address) != nullptr;
  const std::string what = region->path.empty()
                               ? fmt::format("a mapping of {}", process::format_size(region->end - region->start))
                               : (is_code ? "the code of " : "a read-only part of ") + region->path;
  return fmt::format("write to read-only memory: {:#x} lies in {}", address, what);
}

std::string access_past_mapping(const Evidence& evidence) {
  const uint64_t address = evidence.signal.address.value_or(0);
  const Region* here = evidence.space.region_at(address);
  const Region* before = evidence.space.region_at(address - page_size);
  // The guard below a thread's stack follows some other mapping too.
  constexpr uint64_t near_stack = 64 << 10;
  const bool is_by_stack = address - evidence.registers[cpu::stack_pointer] + near_stack < 2 * near_stack;
  if (evidence.signal.number != SIGSEGV || !evidence.signal.address || (here != nullptr && here->readable) ||
      before == nullptr || !before->readable || (is_by_stack && before->path != "[stack]")) {
    return {};
  }
  // Memory that was given back may lie after any other. A loop that has run off the end may keep no other pointer.
  constexpr uint64_t one_step = 64;
  const uint64_t distance = address - before->end;
  if (!is_pointed_into(evidence, *before) && (here != nullptr || before->inode != 0 || distance >= one_step)) return {};
  return fmt::format("address just past a mapping: {} {} byte{} past the end of {:#x}-{:#x} ({}{})",
                     name_access(evidence), distance, distance == 1 ? "" : "s", before->start, before->end,
                     process::format_size(before->end - before->start),
                     before->path.empty() ? "" : ", " + before->path);
}

std::string missing_page_of_file(const Evidence& evidence) {
  const uint64_t address = evidence.signal.address.value_or(0);
  const Region* region = evidence.space.region_at(address);
  if (!evidence.is_fault(SIGBUS, BUS_ADRERR) || region == nullptr || region->inode == 0) return {};
  const uint64_t offset = region->offset + address - region->start;
  const std::string_view path = region->path;
  if (const auto size = size_of_file(evidence, *region); size && *size <= offset) {
    return fmt::format("mapped file cut short: {} has {} bytes, and {} was at offset {}", path, *size,
                       name_access(evidence), offset);
  }
  const std::string folder(safe::folder_of(path));
  struct statvfs status{};
  if (folder.empty() || statvfs(folder.c_str(), &status) != 0 || status.f_blocks == 0 || status.f_bavail != 0 ||
      (status.f_flag & ST_RDONLY) != 0) {
    return {};
  }
  return fmt::format("{} is full, at {}: there was no room for a page of the mapped file {}",
                     path.starts_with("/dev/shm/") ? "/dev/shm" : "the file system of " + folder,
                     process::format_size(status.f_blocks * status.f_frsize), path);
}

}  // namespace rankstack::cause
