// The node's RDMA devices and their ports, as sysfs has them. Reading that opens no device.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "mca/record/record.h"

namespace rankstack::mca::probe_verbs {

struct Port {
  std::string device;
  int number = 0;
  std::string state;
  std::string physical_state;
  std::string link_layer;
  std::string rate;
  std::string lid;        // on InfiniBand
  std::string gid;        // the first
  std::string interface;  // on Ethernet
  // How often that has gained and lost its carrier. Not every driver counts link_downed there.
  std::optional<uint64_t> carrier_ups;
  std::optional<uint64_t> carrier_downs;
  std::map<std::string, uint64_t> errors;  // by the kernel's name for the counter
  uint64_t mtu = 0;                        // known only if the device could be opened
  bool is_ignored = false;

  bool is_active() const { return state.starts_with("ACTIVE"); }
  bool has_link() const { return is_active() || physical_state == "LinkUp"; }
  bool has_had_link() const;
  std::string name() const;
  // Such as "mlx5_0 port 1 is DOWN (Polling)".
  std::string status() const;
  // How the names of its facts start.
  std::string key() const;
};

struct Device {
  std::string name;
  std::string file;  // such as "uverbs0"; empty if the kernel offers none
  std::string firmware;
  std::string obstacle;  // a sentence on why libibverbs cannot open it
  bool is_broken = false;
};

struct Fabric {
  std::string obstacle;  // a sentence on why there can be no verbs here
  std::vector<Device> devices;
  std::vector<Port> ports;

  // Those that are ignored do not count.
  bool has_active_port() const;
  bool is_ignored(const Device& device) const;
};

// `ignored` is the parameter's value.
Fabric read_fabric(std::string_view ignored);

void note_facts(const Fabric& fabric, record::Facts& facts);

// The ports that note_facts has told of.
std::vector<Port> recall_ports(const record::Facts& facts, std::string_view ignored);

}  // namespace rankstack::mca::probe_verbs
