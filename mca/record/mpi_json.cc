#include "mca/record/mpi_json.h"

#include <algorithm>

#include "mca/record/json_members.h"
#include "mca/record/read_json.h"

namespace rankstack::record {
namespace {

// Of a rank or a tag.
void add_place(json& object, const char* name, int value) {
  if (value != none) object[name] = value == any ? json("any") : json(value);
}

int read_place(const json& object, const char* name) {
  const json& value = member(object, name);
  if (value.is_string()) return any;
  return value.is_null() || value.get<int>() < 0 ? none : value.get<int>();
}

json encode(const Operation& operation) {
  const Posting& posting = operation.posting;
  json object{{"function", operation.function}, {"needs", need_names[static_cast<size_t>(posting.need)]}};
  add_if_set(object, "communicator", posting.communicator);
  add_if_set(object, "number", posting.number);
  add_place(object, "peer", posting.peer);
  add_place(object, "tag", std::max(posting.tag, none));
  if (posting.bytes >= 0) object["bytes"] = posting.bytes;
  return object;
}

Operation read_operation(const json& object) {
  const auto* need = std::ranges::find(need_names, optional_member<std::string>(object, "needs"));
  return {optional_member<std::string>(object, "function"),
          {.communicator = optional_member<uint64_t>(object, "communicator"),
           .bytes = time_member(object, "bytes", -1),
           .peer = read_place(object, "peer"),
           .tag = read_place(object, "tag"),
           .number = optional_member<uint32_t>(object, "number"),
           .need = need != need_names.end() ? static_cast<Need>(need - need_names.begin()) : Need::unknown}};
}

// A row of numbers, since a rank may have thousands.
json encode(const Traffic& traffic) {
  json row{traffic.peer};
  for (const Tally& tally : {traffic.sent, traffic.received})
    row.insert(row.end(), {tally.count, tally.tags, tally.hashes});
  for (uint32_t age = 0; age < std::min(traffic.sent.count, Traffic::remembered); ++age) {
    const Envelope& envelope = traffic.latest_sent[(traffic.sent.count - age) % Traffic::remembered];
    row.insert(row.end(), {envelope.communicator, envelope.tag});
  }
  return row;
}

Traffic read_traffic(const json& row) {
  Traffic traffic{row.at(0), {row.at(1), row.at(2), row.at(3)}, {row.at(4), row.at(5), row.at(6)}};
  for (uint32_t age = 0; age < Traffic::remembered && 8 + 2 * age < row.size(); ++age) {
    traffic.latest_sent[(traffic.sent.count - age) % Traffic::remembered] = {row[7 + 2 * age], row[8 + 2 * age]};
  }
  return traffic;
}

json encode(const Lock& lock) {
  json object{{"exclusive", lock.is_exclusive}};
  add_place(object, "target", lock.target);
  return object;
}

Lock read_lock(const json& object) {
  return {read_place(object, "target"), optional_member<bool>(object, "exclusive")};
}

json encode(const Call& call);

template <class T>
void add_list(json& object, const char* name, const std::vector<T>& items) {
  for (const T& item : items) object[name].push_back(encode(item));
}

template <class T>
std::vector<T> read_list(const json& object, const char* name, T (*read)(const json&)) {
  const json& values = list(object, name);
  std::vector<T> items;
  items.reserve(values.size());
  for (const json& value : values) items.push_back(read(value));
  return items;
}

json encode(const Call& call) {
  json object{{"thread", call.thread}, {"function", call.function}, {"waited_us", call.waited_us}};
  add_if_set(object, "polling", call.is_polling);
  add_if_set(object, "returned", call.has_returned);
  add_if_set(object, "any", call.needs_only_one);
  add_if_set(object, "more", call.has_more);
  add_list(object, "operations", call.operations);
  return object;
}

Call read_call(const json& object) {
  return {.thread = optional_member<int>(object, "thread"),
          .function = optional_member<std::string>(object, "function"),
          .waited_us = time_member(object, "waited_us", 0),
          .is_polling = optional_member<bool>(object, "polling"),
          .has_returned = optional_member<bool>(object, "returned"),
          .needs_only_one = optional_member<bool>(object, "any"),
          .has_more = optional_member<bool>(object, "more"),
          .operations = read_list(object, "operations", read_operation)};
}

json encode(const Communicator& communicator) {
  json object{{"id", communicator.id}};
  add_if_set(object, "name", communicator.name);
  add_if_set(object, "made_by", communicator.made_by);
  add_if_set(object, "size", communicator.size);
  add_if_set(object, "collectives", communicator.collectives);
  add_if_set(object, "in_doubt", communicator.is_in_doubt);
  add_list(object, "latest", communicator.latest);
  add_list(object, "locks", communicator.locks);
  return object;
}

Communicator read_communicator(const json& object) {
  return {.id = optional_member<uint64_t>(object, "id"),
          .name = optional_member<std::string>(object, "name"),
          .made_by = optional_member<std::string>(object, "made_by"),
          .size = static_cast<int>(index_member(object, "size", most_ranks + 1).value_or(0)),
          .collectives = optional_member<uint32_t>(object, "collectives"),
          .latest = read_list(object, "latest", read_operation),
          .is_in_doubt = optional_member<bool>(object, "in_doubt"),
          .locks = read_list(object, "locks", read_lock)};
}

}  // namespace

json MpiEncoder::encode_process(const Mpi& mpi) {
  json object = json::object();
  add_list(object, "calls", mpi.calls);
  add_list(object, "receives", mpi.receives);
  for (const auto& communicator : mpi.communicators) {
    const std::string text = to_text(encode(*communicator));
    object["communicators"].push_back(places_.try_emplace(text, places_.size()).first->second);
  }
  add_list(object, "traffic", mpi.traffic);
  add_if_set(object, "more_traffic", mpi.has_more_traffic);
  add_if_set(object, "more_receives", mpi.has_more_receives);
  add_if_set(object, "lost_count", mpi.has_lost_count);
  add_if_set(object, "active", mpi.is_active);
  return object;
}

void MpiEncoder::add_communicators(json& line) const {
  for (const auto& [text, place] : places_) line["communicators"][place] = json::parse(text);
}

MpiReader::MpiReader(const json& line) {
  for (const json& object : list(line, "communicators")) {
    communicators_.push_back(std::make_shared<const Communicator>(read_communicator(object)));
  }
}

Mpi MpiReader::read_process(const json& object) const {
  Mpi mpi{.calls = read_list(object, "calls", read_call),
          .receives = read_list(object, "receives", read_operation),
          .traffic = read_list(object, "traffic", read_traffic),
          .has_more_traffic = optional_member<bool>(object, "more_traffic"),
          .has_more_receives = optional_member<bool>(object, "more_receives"),
          .has_lost_count = optional_member<bool>(object, "lost_count"),
          .is_active = optional_member<bool>(object, "active")};
  for (const json& place : list(object, "communicators")) {
    if (place.get<size_t>() >= communicators_.size())
      throw std::invalid_argument("a process has a communicator that its line lacks");
    mpi.communicators.push_back(communicators_[place.get<size_t>()]);
  }
  std::ranges::sort(mpi.traffic, {}, &Traffic::peer);
  return mpi;
}

}  // namespace rankstack::record
