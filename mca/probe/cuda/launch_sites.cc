#include "mca/probe/cuda/launch_sites.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "mca/probe/cuda/cupti_abi.h"
#include "mca/probe/cuda/launches.h"
#include "mca/probe/cuda/manifest.h"
#include "util/dwarf/demangle.h"
#include "util/process/isolated.h"
#include "util/process/module_file.h"
#include "util/safe/strings.h"
#include "util/values/frame_state.h"

namespace rankstack::mca::probe_cuda {
namespace {

std::unique_ptr<Launches> copy_launches(const Subject& process) {
  for (const process::Region& region : process.space.regions()) {
    const process::Module* module =
        safe::is_library(region.path, tracker_name) ? process.space.module_at(region.start) : nullptr;
    const auto address = module != nullptr
                             ? process::ModuleSymbols(process.space, process.pid, *module).find(Launches::symbol)
                             : std::nullopt;
    if (!address) continue;
    auto launches = std::make_unique<Launches>();
    if (process.space.read(*address, *launches)) return launches;
  }
  return nullptr;
}

// Without its scopes, its result and all that is in brackets, which a stub's name has in another form or not at all.
std::string bare_name(std::string_view function) {
  std::string name;
  int depth = 0;
  for (const char letter : function) {
    depth += letter == '<' || letter == '(' ? 1 : 0;
    if (depth == 0) name += letter;
    depth -= letter == '>' || letter == ')' ? 1 : 0;
  }
  name = safe::first(name, name.find("\u2039"));  // nvcc's own angle bracket
  return name.substr(name.find_last_of(": ") + 1);
}

// The runtime is linked into the program, with a stub for each kernel that has the kernel's own name.
bool is_way_to_driver(std::string_view function, std::string_view kernel) {
  const auto has = [&](std::string_view part) { return function.find(part) != std::string_view::npos; };
  return (!kernel.empty() && bare_name(function) == bare_name(kernel)) || function.starts_with("libcudart_static_") ||
         function.starts_with("__cuda") || has("__device_stub_") || has("cudaLaunch") || has("cudaGraphLaunch");
}

class SiteFinder {
 public:
  SiteFinder(const Subject& process, const dwarf::SymbolizerOptions& options) : process_(process), options_(options) {}

  // The innermost frame that has a line, after the function of a library such as cuBLAS that it has called.
  std::string find(const LaunchSite& site, const std::string& kernel) {
    constexpr size_t most_frames = 32;
    constexpr std::array<std::string_view, 4> drivers{tracker_name, "libcupti", "libcuda", "libcudart"};
    const auto stack = std::span(site.stack).first(std::min(site.stack_size, site.stack.size()));
    std::string called;
    for (const uint64_t address :
         values::unwind_copy(site.registers, stack, process_.space, process_.pid, most_frames)) {
      const process::Module* module = process_.space.module_at(address - 1);
      if (module == nullptr || safe::is_library(module->path, "libc")) break;
      if (std::ranges::any_of(drivers, [&](std::string_view name) { return safe::is_library(module->path, name); }))
        continue;
      const dwarf::SourceLocation place = locate(*module, address - 1);
      for (const dwarf::SourceFrame& frame : place.frames) {
        if (frame.line == 0 || is_way_to_driver(frame.function, kernel)) continue;
        return fmt::format("{}{} at {}:{}", called.empty() ? "" : called + ", called from ", frame.function, frame.file,
                           frame.line);
      }
      if (called.empty() && !is_way_to_driver(place.symbol, kernel)) called = place.symbol;
    }
    return called;
  }

 private:
  dwarf::SourceLocation locate(const process::Module& module, uint64_t address) {
    std::optional<dwarf::Symbolizer>& symbolizer = symbolizers_[&module];
    if (!symbolizer) {
      symbolizer.emplace(
          dwarf::Binary{process::open_module_file(process_.space, process_.pid, module), module.path, module.build_id},
          options_);
    }
    return symbolizer->locate(std::array{address - module.image.bias})[0];
  }

  const Subject& process_;
  const dwarf::SymbolizerOptions& options_;
  std::map<const process::Module*, std::optional<dwarf::Symbolizer>> symbolizers_;
};

}  // namespace

std::optional<LaunchHistory> read_launches(const Subject& process, bool has_failed,
                                           const dwarf::SymbolizerOptions& options, safe::Deadline deadline) {
  const std::unique_ptr<Launches> launches = copy_launches(process);
  if (!launches) return std::nullopt;
  LaunchHistory history{.is_followed = launches->is_following != 0, .was_reset = launches->was_reset != 0};
  const auto* error = std::ranges::find(cupti::lasting_errors, launches->error, &cupti::Error::number);
  if (error != cupti::lasting_errors.end()) history.error = error->name;
  launches->error_seen_by.back() = '\0';
  history.seen_by = launches->error_seen_by.data();
  if (history.error.empty() && !has_failed) return history;

  std::vector<const LaunchSite*> sites;
  for (uint64_t step = 1; step <= Launches::capacity; ++step) {
    const size_t place = (launches->count + step) % Launches::capacity;
    const Launch& launch = launches->ring[place];
    if (launch.number == 0 || launch.number == launch.finished) continue;
    LaunchSite& site = launches->sites[place];
    site.kernel.back() = '\0';
    const std::string kernel = dwarf::demangle(site.kernel.data());
    history.pending.push_back({kernel.empty() && launch.is_graph == 0 ? "a kernel" : kernel});
    sites.push_back(&site);
  }
  history.may_lack_older = launches->dropped.number != launches->dropped.finished;

  // Large debug information must not cost the names of the kernels.
  const auto find_sites = [&] {
    SiteFinder finder(process, options);
    std::string all;
    for (size_t index = 0; index < sites.size(); ++index)
      all += finder.find(*sites[index], history.pending[index].kernel) + '\n';
    return all;
  };
  const std::string found = process::run_isolated(find_sites, deadline).output;
  std::string_view rest = found;
  for (PendingLaunch& launch : history.pending) launch.site = safe::take_field(rest, "\n");
  return history;
}

}  // namespace rankstack::mca::probe_cuda
