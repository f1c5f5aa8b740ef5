// What a rank has asked of MPI, in the terms in which it is matched with what other ranks have. The agent uses this
// part of the record too.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace rankstack::record {

// In place of a rank of MPI_COMM_WORLD, or of a tag.
inline constexpr int any = -1;
inline constexpr int none = -2;

inline constexpr uint64_t world_id = 1;

// What an operation needs of other ranks before it can complete.
enum class Need : uint8_t {
  nothing,
  unknown,
  message,           // a receive
  sight_of_message,  // a probe
  receive,           // a synchronous send
  receive_or_room,   // a send that MPI may buffer
  all_members,       // a collective that none can leave before all have come
  root,              // one that brings data from the root
  some_members,      // any other collective
  lock,
  target,  // of a window, which may have to grant a lock first
};

inline constexpr std::array<std::string_view, 11> need_names{
    "nothing",      "unknown", "message", "sight_of_message", "receive", "receive_or_room", "all_members", "root",
    "some_members", "lock",    "target"};

inline bool is_send(Need need) { return need == Need::receive || need == Need::receive_or_room; }
inline bool is_reception(Need need) { return need == Need::message || need == Need::sight_of_message; }
inline bool is_collective(Need need) { return need >= Need::all_members && need <= Need::some_members; }

struct Posting {
  uint64_t communicator = 0;  // its id, or that of a window or a file; 0 if it is unknown
  int64_t bytes = -1;         // -1 if unknown
  int peer = none;            // or the root
  int tag = none;
  // Of a collective on its communicator, of a send among those to its peer, or of a receive among the rank's. Each
  // count starts at 1, and wraps round.
  uint32_t number = 0;
  Need need = Need::nothing;
};

// Which of two numbers that wrap round came first.
inline bool is_before(uint32_t number, uint32_t other) { return static_cast<int32_t>(number - other) < 0; }

inline uint64_t mix(uint64_t seed, uint64_t value) {
  const uint64_t product = (seed * 0x9e3779b97f4a7c15 ^ value) * 0xbf58476d1ce4e5b9;
  return (product ^ product >> 29) * 0x94d049bb133111eb;
}

struct Envelope {
  uint64_t communicator = 0;
  int tag = 0;

  bool operator==(const Envelope&) const = default;
};

// Sums over all the messages that went one way between two ranks. The sender's less the receiver's are those of the
// messages that have not been received, however many went before.
struct Tally {
  uint32_t count = 0;
  uint32_t tags = 0;
  uint32_t hashes = 0;

  static Tally of(Envelope envelope, uint32_t count = 1) {
    const auto tag = static_cast<uint32_t>(envelope.tag);
    return {count, count * tag, count * static_cast<uint32_t>(mix(envelope.communicator, tag) >> 32)};
  }
  Tally operator+(Tally other) const { return {count + other.count, tags + other.tags, hashes + other.hashes}; }
  Tally operator-(Tally other) const { return {count - other.count, tags - other.tags, hashes - other.hashes}; }
  bool operator==(const Tally&) const = default;
};

// A rank's messages to and from one other.
struct Traffic {
  static constexpr uint32_t remembered = 4;

  int peer = none;
  Tally sent;                                      // when a send begins
  Tally received;                                  // when a receive has ended
  std::array<Envelope, remembered> latest_sent{};  // by their number, modulo the size
};

}  // namespace rankstack::record
