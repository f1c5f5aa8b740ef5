#include "util/values/call_sites.h"

#include <algorithm>

#include "util/dwarf/frame.h"
#include "util/safe/cpu.h"

namespace rankstack::values {
namespace {

std::optional<Dwarf_Attribute> own_attribute(Entry entry, unsigned name, unsigned older_name) {
  Dwarf_Attribute attribute;
  const bool has_it = exists(entry) && (dwarf_attr(&entry, name, &attribute) != nullptr ||
                                        dwarf_attr(&entry, older_name, &attribute) != nullptr);
  return has_it ? std::optional(attribute) : std::nullopt;
}

Entry follow(std::optional<Dwarf_Attribute> link) {
  Entry target;
  return link && dwarf_formref_die(&*link, &target) != nullptr ? target : Entry();
}

void collect_call_sites(Entry scope, int depth, std::vector<Entry>& sites) {
  for (const Entry& child : children_of(scope)) {
    const int tag = tag_of(child);
    if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) sites.push_back(child);
    if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && depth < dwarf::deepest_nesting) {
      collect_call_sites(child, depth + 1, sites);
    }
  }
}

std::vector<Entry> call_sites_of(Entry function) {
  std::vector<Entry> sites;
  collect_call_sites(function, 0, sites);
  return sites;
}

std::optional<Dwarf_Attribute> value_passed(Entry site, const auto& is_wanted) {
  const std::vector<Entry> parameters = children_of(site);
  const auto found = std::ranges::find_if(parameters, is_wanted);
  return own_attribute(found != parameters.end() ? *found : Entry(), DW_AT_call_value, DW_AT_GNU_call_site_value);
}

}  // namespace

Entry find_call_site(Entry function, uint64_t return_address) {
  for (const Entry& site : call_sites_of(function)) {
    auto attribute = own_attribute(site, DW_AT_call_return_pc, DW_AT_low_pc);
    Dwarf_Addr address = 0;
    if (attribute && dwarf_formaddr(&*attribute, &address) == 0 && address == return_address) return site;
  }
  return {};
}

std::optional<uint64_t> fixed_call_target(const process::AddressSpace& space, uint64_t return_address) {
  namespace cpu = safe::cpu;
  cpu::CallSite code{};
  cpu::StubCode stub{};
  const auto target =
      space.read(return_address - code.size(), code) ? cpu::direct_call_target(code, return_address) : std::nullopt;
  if (!target || !space.read(*target, stub)) return std::nullopt;
  const auto slot = cpu::slot_of_stub(stub, *target);
  uint64_t imported = 0;
  return slot && space.read(*slot, imported) ? imported : *target;
}

bool may_return_to_itself(Entry function) {
  constexpr size_t most_functions = 64;
  std::vector<Entry> reached{function};
  for (size_t next = 0; next < reached.size(); ++next) {
    // Only a function that is described here, with its code, says that.
    const bool lists_tail_calls =
        own_attribute(reached[next], DW_AT_call_all_calls, DW_AT_GNU_all_call_sites) ||
        own_attribute(reached[next], DW_AT_call_all_tail_calls, DW_AT_GNU_all_tail_call_sites);
    if (!lists_tail_calls || reached.size() > most_functions) return true;
    for (const Entry& site : call_sites_of(reached[next])) {
      if (!own_attribute(site, DW_AT_call_tail_call, DW_AT_GNU_tail_call)) continue;
      const Entry callee = follow(own_attribute(site, DW_AT_call_origin, DW_AT_abstract_origin));
      if (callee.addr == function.addr) return true;
      if (std::ranges::count(reached, callee.addr, &Entry::addr) == 0) reached.push_back(callee);
    }
  }
  return false;
}

std::optional<Dwarf_Attribute> target_of_call(Entry site) {
  return own_attribute(site, DW_AT_call_target, DW_AT_GNU_call_site_target);
}

std::optional<Dwarf_Attribute> value_passed_in(Entry site, uint64_t register_number) {
  return value_passed(site, [&](Entry passed) {
    auto location = own_attribute(passed, DW_AT_location, DW_AT_location);
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    return location && dwarf_getlocation(&*location, &operations, &count) == 0 &&
           sole_register({operations, count}) == register_number;
  });
}

std::optional<Dwarf_Attribute> value_passed_for(Entry site, Entry parameter) {
  return value_passed(site, [&](Entry passed) {
    const Entry named = follow(own_attribute(passed, DW_AT_call_parameter, DW_AT_abstract_origin));
    return exists(named) && origin_of(named).addr == origin_of(parameter).addr;
  });
}

std::optional<uint64_t> sole_register(std::span<const Dwarf_Op> location) {
  if (location.size() != 1) return std::nullopt;
  const Dwarf_Op& only = location[0];
  if (only.atom >= DW_OP_reg0 && only.atom <= DW_OP_reg31) return only.atom - DW_OP_reg0;
  return only.atom == DW_OP_regx ? std::optional(only.number) : std::nullopt;
}

}  // namespace rankstack::values
