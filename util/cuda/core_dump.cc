#include "util/cuda/core_dump.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <map>

#include "util/cuda/cubin.h"
#include "util/cuda/dump_file.h"

namespace rankstack::cuda {
namespace {

// The rows as cudacoredump.h describes them, as far as they are needed.
struct DeviceRow {
  static constexpr size_t oldest_size = 72;
  uint64_t name;
  std::array<uint64_t, 2> type_names;
  uint32_t id;
};
struct ContextRow {
  static constexpr size_t oldest_size = 40;
  std::array<uint32_t, 9> unused;
  int32_t host_thread;
};
struct ModuleRow {
  static constexpr size_t oldest_size = 8;
};
struct GridRow {
  static constexpr size_t oldest_size = 104;
  uint64_t id;
  std::array<uint64_t, 2> handles;
  uint64_t entry;
  std::array<uint32_t, 17> unused;
  int32_t host_thread;
};
struct MultiprocessorRow {
  static constexpr size_t oldest_size = 8;
  uint32_t id;
  uint32_t padding;
  uint32_t exception;
  uint32_t has_error_pc;
  uint64_t error_pc;
  std::array<uint32_t, 4> target_block;
  uint64_t detail;
};
struct BlockRow {
  static constexpr size_t oldest_size = 24;
  uint64_t grid;
  Index index;
};
struct WarpRow {
  static constexpr size_t oldest_size = 32;
  uint64_t error_pc;
  uint32_t id;
  uint32_t valid_lanes;
  uint32_t active_lanes;
  uint32_t is_at_breakpoint;
  uint32_t has_error_pc;
};
struct LaneRow {
  static constexpr size_t oldest_size = 48;
  uint64_t pc;
  uint64_t pc_in_function;
  uint32_t id;
  Index thread;
  uint32_t exception;
};
struct CallerRow {
  static constexpr size_t oldest_size = 24;
  uint64_t in_function;
  uint64_t return_address;
  uint32_t level;
};

// By the numbers of cudadebugger.h, as cuda-gdb calls them.
std::string name_exception(uint32_t number) {
  static const std::map<uint32_t, const char*> names{{0, "Trap"},
                                                     {1, "Lane Illegal Address"},
                                                     {2, "Lane User Stack Overflow"},
                                                     {3, "Device Hardware Stack Overflow"},
                                                     {4, "Warp Illegal Instruction"},
                                                     {5, "Warp Out-of-range Address"},
                                                     {6, "Warp Misaligned Address"},
                                                     {7, "Warp Invalid Address Space"},
                                                     {8, "Warp Invalid PC"},
                                                     {9, "Warp Hardware Stack Overflow"},
                                                     {10, "Device Illegal Address"},
                                                     {11, "Lane Misaligned Address"},
                                                     {12, "Warp Assert"},
                                                     {14, "Warp Illegal Address"},
                                                     {17, "Cluster Out-of-range Address"},
                                                     {18, "Cluster Target Block Not Present"},
                                                     {19, "Warp Stack Canary"},
                                                     {20, "Warp Tensor Memory Access Check"},
                                                     {21, "Warp Tensor Memory Leak"},
                                                     {22, "Warp Call Requires Newer Driver"},
                                                     {23, "Warp Misaligned PC"},
                                                     {24, "Warp PC Overflow"},
                                                     {25, "Warp Misaligned Register"},
                                                     {26, "Warp Illegal Instruction Encoding"},
                                                     {27, "Warp Illegal Instruction Parameter"},
                                                     {28, "Warp Out-of-range Register"},
                                                     {29, "Warp Illegal Constant Address Access"},
                                                     {30, "Warp MMU Fault"},
                                                     {31, "Warp Barrier Arrival Mismatch"},
                                                     {32, "Cluster Poison"},
                                                     {33, "Warp API Stack Error"},
                                                     {34, "Warp Block Not Present"},
                                                     {35, "Warp User Stack Overflow"}};
  const auto found = names.find(number);
  return found != names.end() ? found->second : fmt::format("GPU exception {}", number);
}

class DeviceReader {
 public:
  DeviceReader(const DumpFile& file, const Row& device, CoreDump& dump) : file_(file), device_(device), dump_(dump) {
    for (const Row& context : file.rows<ContextRow>(Part::contexts, device)) {
      dump.host_threads.insert(context.as<ContextRow>().host_thread);
      for (const Row& module : file.rows<ModuleRow>(Part::modules, context)) {
        if (const Bytes image = file.contents(Part::relocated_image, module); !image.empty()) images_.push_back(image);
      }
    }
    for (const Row& row : file.rows<GridRow>(Part::grids, device)) {
      const auto grid = row.as<GridRow>();
      grids_[grid.id] = grid;
      dump.host_threads.insert(grid.host_thread);
    }
  }

  // A trap is no exception, and shows only as a warp that is at a breakpoint.
  void add_faults(bool takes_traps) {
    for (const Row& row : file_.rows<MultiprocessorRow>(Part::multiprocessors, device_)) {
      const auto multiprocessor = row.as<MultiprocessorRow>();
      bool has_warp = false;
      for (const Row& block : file_.rows<BlockRow>(Part::blocks, row)) {
        for (const Row& warp : file_.rows<WarpRow>(Part::warps, block)) {
          has_warp |= add_warp(multiprocessor, block.as<BlockRow>(), warp, takes_traps);
        }
      }
      // A store does not wait for its outcome, so its warp may have exited.
      if (has_warp || multiprocessor.exception == 0) continue;
      Fault fault = begin_fault(multiprocessor, multiprocessor.exception);
      if (multiprocessor.has_error_pc != 0) fault.addresses = {multiprocessor.error_pc};
      add(std::move(fault));
    }
  }

 private:
  Fault begin_fault(const MultiprocessorRow& multiprocessor, uint32_t exception) const {
    const auto device = device_.as<DeviceRow>();
    return {.exception = name_exception(exception),
            .detail = multiprocessor.detail != 0 ? file_.string(multiprocessor.detail) : "",
            .gpu = device.id,
            .gpu_name = file_.string(device.name),
            .multiprocessor = multiprocessor.id};
  }

  bool add_warp(const MultiprocessorRow& multiprocessor, const BlockRow& block, const Row& row, bool takes_traps) {
    const auto warp = row.as<WarpRow>();
    const auto is_active = [&](const Row& lane) { return (warp.active_lanes >> lane.as<LaneRow>().id % 32 & 1) != 0; };
    std::vector<Row> lanes = file_.rows<LaneRow>(Part::lanes, row);
    if (!takes_traps || warp.is_at_breakpoint == 0) {
      std::erase_if(lanes, [](const Row& lane) { return lane.as<LaneRow>().exception == 0; });
    }
    // Lanes that had branched elsewhere carry the warp's exception too.
    if (std::ranges::any_of(lanes, is_active)) std::erase_if(lanes, std::not_fn(is_active));
    if (lanes.empty()) return false;

    const auto lane = lanes[0].as<LaneRow>();
    Fault fault = begin_fault(multiprocessor, lane.exception);
    fault.grid = block.grid;
    fault.thread = {block.index, lane.thread, warp.id, lane.id, static_cast<int>(lanes.size())};
    // A lane has gone on from its fault, or has just been through the call of assert or the trap.
    const uint64_t lanes_own = was_executed_before(lane) ? lane.pc - 1 : lane.pc;
    fault.addresses = {lanes_own};
    if (multiprocessor.has_error_pc != 0 && multiprocessor.exception == lane.exception)
      fault.addresses = {multiprocessor.error_pc};
    if (warp.has_error_pc != 0) fault.addresses = {warp.error_pc};
    // Its callers are those of the fault only if it is still in that function.
    if (locate(fault.addresses[0]).symbol_start == locate(lanes_own).symbol_start) add_callers(lanes[0], fault);
    add(std::move(fault));
    return true;
  }

  bool was_executed_before(const LaneRow& lane) {
    constexpr uint32_t assertion = 12;
    return (lane.exception == 0 || lane.exception == assertion) && locate(lane.pc).symbol_start != lane.pc;
  }

  void add_callers(const Row& lane, Fault& fault) const {
    constexpr size_t most_callers = 256;
    std::vector<Row> callers = file_.rows<CallerRow>(Part::callers, lane);
    std::ranges::stable_sort(callers, {}, [](const Row& caller) { return caller.as<CallerRow>().level; });
    callers.resize(std::min(callers.size(), most_callers));
    for (const Row& caller : callers) fault.addresses.push_back(caller.as<CallerRow>().return_address - 1);
  }

  void add(Fault fault) {
    const auto [known, is_new] =
        known_.try_emplace({fault.exception, fault.grid, fault.addresses}, dump_.faults.size());
    if (!is_new) {
      ++dump_.faults[known->second].warps;
      return;
    }
    for (const uint64_t address : fault.addresses) fault.places.push_back(locate(address));
    const auto grid = fault.thread ? grids_.find(fault.grid) : grids_.end();
    if (grid != grids_.end()) fault.kernel = locate(grid->second.entry).symbol;
    if (const Cubin* cubin = fault.addresses.empty() ? nullptr : cubin_at(fault.addresses.back());
        cubin != nullptr && fault.kernel.empty()) {
      fault.kernel = cubin->kernel_at(fault.addresses.back());
    }
    dump_.faults.push_back(std::move(fault));
  }

  // A large program has thousands of images, so only those with a frame in them are opened.
  const Cubin* cubin_at(uint64_t address) {
    const auto image = std::ranges::find_if(images_, [&](Bytes each) { return holds_code(each, address); });
    return image != images_.end() ? &cubins_.try_emplace(image->data(), *image).first->second : nullptr;
  }

  const dwarf::SourceLocation& locate(uint64_t address) {
    const auto [known, is_new] = places_.try_emplace(address);
    if (const Cubin* cubin = is_new ? cubin_at(address) : nullptr) known->second = cubin->locate(address);
    return known->second;
  }

  const DumpFile& file_;
  Row device_;
  CoreDump& dump_;
  std::vector<Bytes> images_;
  std::map<uint64_t, GridRow> grids_;
  std::map<const std::byte*, Cubin> cubins_;
  std::map<uint64_t, dwarf::SourceLocation> places_;
  std::map<std::tuple<std::string, uint64_t, std::vector<uint64_t>>, size_t> known_;
};

}  // namespace

CoreDump read_core_dump(Bytes bytes) {
  const DumpFile file(bytes);
  const std::vector<Row> devices = file.rows<DeviceRow>(Part::devices);
  if (devices.empty()) throw std::runtime_error("it has no table of GPUs");
  CoreDump dump;
  for (const Row& device : devices) {
    DeviceReader reader(file, device, dump);
    const size_t known = dump.faults.size();
    reader.add_faults(false);
    if (dump.faults.size() == known) reader.add_faults(true);
  }
  // Those with a thread tell the most.
  std::ranges::stable_partition(dump.faults, [](const Fault& fault) { return fault.thread.has_value(); });
  return dump;
}

CoreDump read_core_dump(int fd) {
  const auto size = static_cast<size_t>(std::max<off_t>(lseek(fd, 0, SEEK_END), 0));
  safe::ScopedPages pages(size);
  if (size != 0 && !pages.map_file(fd, size)) throw std::runtime_error("it cannot be mapped into memory");
  return read_core_dump(pages.bytes());
}

}  // namespace rankstack::cuda
