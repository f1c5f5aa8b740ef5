// What the probe needs of NVML's binary interface, so that no toolkit is needed to build it. A test compares it with
// NVIDIA's header.
#pragma once

#include <array>
#include <cstdint>

namespace rankstack::mca::probe_cuda::nvml {

enum Result : int { success = 0, no_permission = 4, driver_not_loaded = 9, gpu_is_lost = 15, reset_required = 16 };
inline constexpr int corrected = 0;
inline constexpr int uncorrected = 1;
inline constexpr int since_driver_start = 0;

struct Memory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

struct Process {
  uint32_t pid;
  uint64_t memory;  // all ones if it is not known
  std::array<uint32_t, 2> instances;
};

struct PciInfo {
  std::array<char, 16> legacy_name;
  uint32_t domain;
  uint32_t bus;
  uint32_t device;
  std::array<uint32_t, 2> ids;
  std::array<char, 32> name;
};

}  // namespace rankstack::mca::probe_cuda::nvml
