#include "mca/probe/verbs/fabric.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "mca/probe/devices.h"
#include "util/process/proc_files.h"
#include "util/safe/strings.h"

namespace rankstack::mca::probe_verbs {
namespace {

using process::names_in;
using process::read_line;

// Each driver names its own counters. Those of errors have one of these in their name, and those of traffic none.
constexpr std::array<std::string_view, 9> error_words{"err",     "drop",   "discard",   "link_downed", "timeout",
                                                      "retrans", "out_of", "duplicate", "icrc"};

constexpr std::array text_facts{std::pair("state", &Port::state),
                                std::pair("physical_state", &Port::physical_state),
                                std::pair("link_layer", &Port::link_layer),
                                std::pair("rate", &Port::rate),
                                std::pair("lid", &Port::lid),
                                std::pair("gid", &Port::gid),
                                std::pair("interface", &Port::interface)};
constexpr std::array count_facts{std::pair("carrier_up_count", &Port::carrier_ups),
                                 std::pair("carrier_down_count", &Port::carrier_downs)};
constexpr std::string_view counter_folder = "errors/";

std::optional<uint64_t> read_count(const std::string& path) { return safe::parse_number<uint64_t>(read_line(path)); }

// The kernel writes "4: ACTIVE", and nothing if the driver does not answer.
std::string read_state(const std::string& path) {
  const std::string line = read_line(path);
  std::string_view name = line;
  safe::take_field(name, ":");
  return std::string(name.empty() ? "UNKNOWN" : safe::trim(name));
}

// A port's number belongs to the device before it, so "mlx5_0:1", "mlx5_0/1" and "mlx5_0 port 1" all name one port.
bool is_listed(const Port& port, std::string_view list) {
  bool is_device = false;
  bool has_numbers = false;
  while (!list.empty()) {
    const std::string_view word = safe::take_field(list, ",;:/ \t");
    if (word.empty() || safe::equals_in_any_case(word, "port")) continue;
    const auto number = safe::parse_number<int>(word);
    if (is_device && (number ? number == port.number : !has_numbers)) return true;
    has_numbers = number.has_value();
    if (!number) is_device = safe::equals_in_any_case(word, port.device);
  }
  return is_device && !has_numbers;
}

void read_errors(const std::string& folder, Port& port) {
  for (const std::string& name : names_in(folder)) {
    const auto is_in_name = [&](std::string_view word) { return name.find(word) != std::string::npos; };
    // "deferred" has one of the words in it.
    if (std::ranges::none_of(error_words, is_in_name) || is_in_name("deferred")) continue;
    if (const auto count = read_count(folder + name)) port.errors.emplace(name, *count);
  }
}

Port read_port(const std::string& device, int number) {
  const std::string folder = fmt::format("{}/{}/ports/{}/", sysfs_class("infiniband"), device, number);
  Port port{.device = device,
            .number = number,
            .state = read_state(folder + "state"),
            .physical_state = read_state(folder + "phys_state"),
            .link_layer = read_line(folder + "link_layer"),
            .rate = read_line(folder + "rate"),
            .gid = read_line(folder + "gids/0")};
  if (port.link_layer == "InfiniBand") port.lid = read_line(folder + "lid");
  if (port.link_layer == "Ethernet") port.interface = read_line(folder + "gid_attrs/ndevs/0");
  for (const auto& [name, count] : count_facts) {
    if (!port.interface.empty())
      port.*count = read_count(fmt::format("{}/{}/{}", sysfs_class("net"), port.interface, name));
  }
  for (const char* counters : {"counters/", "hw_counters/"}) read_errors(folder + counters, port);
  return port;
}

std::string find_obstacle(const Fabric& fabric) {
  const auto exists = [](std::string_view name) { return access(sysfs_class(name).c_str(), F_OK) == 0; };
  if (!exists("")) return fmt::format("RDMA devices cannot be seen, since there is no {}", sysfs_class(""));
  if (exists("infiniband_verbs")) return fabric.devices.empty() ? "no RDMA device on this node" : "";
  return fmt::format("no kernel support for verbs (ib_uverbs is not loaded), so {}",
                     fabric.devices.empty() ? "there is no RDMA device" : "no RDMA device can be opened");
}

}  // namespace

bool Port::has_had_link() const {
  // Soft-RoCE counts a link_downed for a port that starts without a cable.
  if (carrier_ups > 0U || carrier_downs > 0U) return carrier_ups > 0U;
  const auto downed = errors.find("link_downed");
  return downed != errors.end() && downed->second > 0;
}

std::string Port::name() const { return fmt::format("{} port {}", device, number); }
std::string Port::status() const { return fmt::format("{} is {} ({})", name(), state, physical_state); }
std::string Port::key() const { return fmt::format("{}/{}/", device, number); }

bool Fabric::has_active_port() const {
  return std::ranges::any_of(ports, [](const Port& port) { return port.is_active() && !port.is_ignored; });
}

bool Fabric::is_ignored(const Device& device) const {
  return std::ranges::all_of(ports, [&](const Port& port) { return port.device != device.name || port.is_ignored; });
}

Fabric read_fabric(std::string_view ignored) {
  std::map<std::string, std::string> file_of;
  for (const std::string& file : names_in(sysfs_class("infiniband_verbs"))) {
    file_of[read_line(fmt::format("{}/{}/ibdev", sysfs_class("infiniband_verbs"), file))] = file;
  }
  Fabric fabric;
  for (const std::string& name : names_in(sysfs_class("infiniband"))) {
    const std::string folder = fmt::format("{}/{}/", sysfs_class("infiniband"), name);
    fabric.devices.push_back({name, file_of[name], read_line(folder + "fw_ver")});
    for (const std::string& entry : names_in(folder + "ports")) {
      const auto number = safe::parse_number<int>(entry);
      if (!number) continue;
      Port& port = fabric.ports.emplace_back(read_port(name, *number));
      port.is_ignored = is_listed(port, ignored);
    }
  }
  fabric.obstacle = find_obstacle(fabric);
  return fabric;
}

void note_facts(const Fabric& fabric, record::Facts& facts) {
  const auto note = [&](const std::string& name, const std::string& text) {
    if (!text.empty()) facts[name] = text;
  };
  facts["devices"] = fabric.devices.size();
  note("obstacle", fabric.obstacle);
  for (const Device& device : fabric.devices) {
    note(device.name + "/firmware", device.firmware);
    note(device.name + "/obstacle", device.obstacle);
  }
  for (const Port& port : fabric.ports) {
    for (const auto& [name, text] : text_facts) note(port.key() + name, port.*text);
    for (const auto& [name, count] : count_facts) {
      if (const std::optional<uint64_t> value = port.*count) facts[port.key() + name] = *value;
    }
    if (port.mtu != 0) facts[port.key() + "mtu"] = port.mtu;
    for (const auto& [name, count] : port.errors)
      facts[fmt::format("{}{}{}", port.key(), counter_folder, name)] = count;
  }
}

std::vector<Port> recall_ports(const record::Facts& facts, std::string_view ignored) {
  std::vector<Port> ports;
  for (const auto& [full_name, fact] : facts) {
    std::string_view name = full_name;
    const Port named{.device = std::string(safe::take_field(name, "/")),
                     .number = safe::parse_number<int>(safe::take_field(name, "/")).value_or(0)};
    if (name.empty()) continue;
    if (ports.empty() || ports.back().key() != named.key()) ports.push_back(named);
    Port& port = ports.back();
    port.is_ignored = is_listed(port, ignored);
    for (const auto& [known, text] : text_facts) {
      if (name == known) port.*text = std::get<std::string>(fact);
    }
    for (const auto& [known, count] : count_facts) {
      if (name == known) port.*count = std::get<uint64_t>(fact);
    }
    if (safe::take_prefix(name, counter_folder)) port.errors.emplace(name, std::get<uint64_t>(fact));
  }
  return ports;
}

}  // namespace rankstack::mca::probe_verbs
