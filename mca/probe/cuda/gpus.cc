#include "mca/probe/cuda/gpus.h"

#include <fmt/format.h>

#include <algorithm>

#include "mca/probe/cuda/nvml_abi.h"
#include "mca/probe/cuda/xids.h"
#include "mca/probe/devices.h"
#include "mca/record/json.h"
#include "util/process/byte_size.h"
#include "util/process/isolated.h"
#include "util/process/shared_library.h"

namespace rankstack::mca::probe_cuda {
namespace {

using process::format_size;

struct Library : process::SharedLibrary {
  Library() : SharedLibrary("libnvidia-ml.so.1") {}

  int (*start)() = find("nvmlInit_v2");
  const char* (*describe)(int) = find("nvmlErrorString");
  int (*driver)(char*, unsigned) = find("nvmlSystemGetDriverVersion");
  int (*count)(unsigned*) = find("nvmlDeviceGetCount_v2");
  int (*open)(unsigned, void**) = find("nvmlDeviceGetHandleByIndex_v2");
  int (*name)(void*, char*, unsigned) = find("nvmlDeviceGetName");
  int (*pci)(void*, nvml::PciInfo*) = find("nvmlDeviceGetPciInfo_v3");
  int (*memory)(void*, nvml::Memory*) = find("nvmlDeviceGetMemoryInfo");
  int (*ecc)(void*, int, int, uint64_t*) = find("nvmlDeviceGetTotalEccErrors");
  int (*users)(void*, unsigned*, nvml::Process*) = find_optional("nvmlDeviceGetComputeRunningProcesses_v3");
};

class GpuTeller {
 public:
  GpuTeller(const Scene& scene, const std::set<std::string>& open)
      : is_check_(scene.occasion == Occasion::health_check), scene_(scene), open_(open) {}

  // It is unavailable if the node has no driver.
  record::Probed tell() {
    const int error = nvml_.start != nullptr ? nvml_.start() : nvml::success;
    if (!nvml_.is_loaded() || error == nvml::driver_not_loaded) {
      constexpr const char* absent = "no NVIDIA driver";
      findings_.facts["obstacle"] = nvml_.is_loaded() ? absent : nvml_.problem();
      if (is_check_) findings_.say(absent);
      return {.unavailable = absent, .node = std::move(findings_)};
    }
    if (nvml_.problem() != nullptr || error != nvml::success) {
      const std::string text =
          fmt::format("NVML cannot start: {}", nvml_.problem() != nullptr ? nvml_.problem() : nvml_.describe(error));
      findings_.facts["obstacle"] = text;
      findings_.say(text);
    } else {
      tell_of_all();
    }
    return {.node = std::move(findings_)};
  }

 private:
  void tell_of_all() {
    std::array<char, 96> driver{};
    nvml_.driver(driver.data(), driver.size() - 1);
    unsigned count = 0;
    if (const int error = nvml_.count(&count))
      return findings_.say(fmt::format("NVML cannot count the GPUs: {}", nvml_.describe(error)));
    findings_.facts.insert({{"driver", driver.data()}, {"gpus", count}});
    if (is_check_)
      findings_.say(fmt::format("driver {}, {} GPU{}", driver.data(), count == 0 ? "no" : std::to_string(count),
                                count > 1 ? "s" : ""));
    for (unsigned index = 0; index < count; ++index) {
      void* gpu = nullptr;
      const int error = nvml_.open(index, &gpu);
      if (error == nvml::success) {
        tell_of(gpu, index);
      } else if (error != nvml::no_permission) {
        // That one is another job's.
        tell_of_error(index, error);
      }
    }
  }

  void tell_of_error(unsigned index, int error) {
    findings_.say(fmt::format("NVML's GPU {} does not answer: {}", index, nvml_.describe(error)),
                  error == nvml::gpu_is_lost || error == nvml::reset_required);
  }

  void tell_of(void* gpu, unsigned index) {
    std::array<char, 128> model{};
    nvml::PciInfo pci{};
    if (const int error = nvml_.name(gpu, model.data(), model.size() - 1)) return tell_of_error(index, error);
    if (const int error = nvml_.pci(gpu, &pci)) return tell_of_error(index, error);
    const std::string address = fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
    // CUDA numbers its GPUs otherwise.
    const std::string name = fmt::format("the {} at {}", model.data(), address);
    const bool matters = is_check_ || open_.empty() || open_.contains(address);
    findings_.facts[address + "/model"] = model.data();

    nvml::Memory memory{};
    const bool has_memory = nvml_.memory(gpu, &memory) == nvml::success;
    const std::string users = note_users(gpu, address);
    if (has_memory)
      findings_.facts.insert({{address + "/memory", memory.total}, {address + "/memory_used", memory.used}});
    if (has_memory && matters && (is_check_ || memory.used > memory.total / 100 * 95)) {
      findings_.say(
          fmt::format("{} has {} of {} in use{}", name, format_size(memory.used), format_size(memory.total), users));
    } else if (is_check_) {
      findings_.say(name);
    }

    for (const auto& [kind, word] :
         {std::pair(nvml::uncorrected, "uncorrected"), std::pair(nvml::corrected, "corrected")}) {
      uint64_t errors = 0;
      if (nvml_.ecc(gpu, kind, nvml::since_driver_start, &errors) != nvml::success) continue;
      findings_.facts[fmt::format("{}/ecc_{}", address, word)] = errors;
      if (errors == 0 || !matters || (kind == nvml::corrected && !is_check_)) continue;
      findings_.say(fmt::format("{} has had {} {} ECC error{} since the driver started", name, errors, word,
                                errors == 1 ? "" : "s"),
                    kind == nvml::uncorrected);
    }
  }

  // Such as ": 2.0 GiB by pid 7".
  std::string note_users(void* gpu, const std::string& address) {
    std::vector<nvml::Process> users(1024);
    auto count = static_cast<unsigned>(users.size());
    users.resize(nvml_.users != nullptr && nvml_.users(gpu, &count, users.data()) == nvml::success ? count : 0);
    std::erase_if(users, [](const nvml::Process& user) { return user.memory == UINT64_MAX; });
    std::ranges::sort(users, std::greater(), &nvml::Process::memory);
    constexpr size_t most_named = 4;
    std::vector<std::string> parts;
    for (const nvml::Process& user : users) {
      findings_.facts[fmt::format("{}/memory_of/{}", address, user.pid)] = user.memory;
      const bool is_ours = std::ranges::any_of(
          scene_.members, [&](const Member& each) { return std::cmp_equal(each.subject.pid, user.pid); });
      if (parts.size() < most_named)
        parts.push_back(
            fmt::format("{} by pid {}{}", format_size(user.memory), user.pid, is_ours ? " of this job" : ""));
    }
    if (users.size() > most_named) parts.push_back(fmt::format("the rest by {} more", users.size() - most_named));
    return parts.empty() ? "" : fmt::format(": {}", fmt::join(parts, ", "));
  }

  bool is_check_;
  const Scene& scene_;
  const std::set<std::string>& open_;
  Library nvml_;
  record::Findings findings_;
};

}  // namespace

void tell_of_gpus(Scene& scene) {
  const bool is_check = scene.occasion == Occasion::health_check;
  std::set<std::string> open;
  for (const Member& member : scene.members) open.merge(open_devices(member.subject).gpus);

  const auto [output, failure] = process::run_isolated([&] { return record::pack(GpuTeller(scene, open).tell()); },
                                                       scene.deadline.share(70), process::Streams::dropped);
  const record::Probed probed = failure.empty() ? record::unpack_probed(output) : record::Probed();
  scene.findings = probed.node;
  if (!failure.empty()) scene.findings.say("NVML " + failure, is_check);
  if (probed.unavailable.empty() || !is_check) tell_of_xids(open, scene);
}

}  // namespace rankstack::mca::probe_cuda
