// A table from MPI's handles to values, with no lock, no allocation and no trace of what has been removed. A handle has
// one bucket in each level. A level is eight times the one before and is touched only once that has overflowed, so
// a small program stays within a few pages.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

namespace rankstack::pmpi {

using Word = uintptr_t;

// All zero is empty.
template <class Value, uint32_t levels>
struct HandleTable {
  static constexpr uint32_t ways = 4;
  static constexpr uint32_t absent = UINT32_MAX;
  // The key of a slot that one thread is working on.
  static constexpr Word claimed = 1;

  static constexpr uint32_t bits_of(uint32_t level) { return 6 + 3 * level; }
  static constexpr uint32_t start_of(uint32_t level) {
    return ((1U << bits_of(level)) - (1U << bits_of(0))) / 7 * ways;
  }
  static constexpr uint32_t capacity = start_of(levels);

  static constexpr uint32_t slots_down_to(uint32_t level) { return start_of(std::min(level, levels - 1) + 1); }

  [[gnu::always_inline]] uint32_t find(Word handle) const {
    if (handle <= claimed) return absent;
    const uint32_t slot = find_in(bucket_of(handle, 0), handle);
    return slot != absent || deepest.load(std::memory_order_relaxed) == 0 ? slot : find_deeper(handle);
  }

  // `is_shared` says that other threads may be using the table.
  [[gnu::always_inline]] uint32_t claim(Word handle, bool is_shared) {
    const uint32_t slot = find(handle);
    return slot != absent && take(slot, handle, is_shared) ? slot : absent;
  }

  // The handle's slot, or else an empty one; absent if the table is full.
  [[gnu::always_inline]] uint32_t claim_for(Word handle, bool is_shared) {
    if (const uint32_t slot = claim(handle, is_shared); slot != absent) return slot;
    const uint32_t slot = find_in(bucket_of(handle, 0), 0);
    return slot != absent && take(slot, 0, is_shared) ? slot : claim_empty(handle, is_shared);
  }

  // Ends a claim. With 0, the slot is empty again.
  void settle(uint32_t slot, Word handle) { keys[slot].store(handle, std::memory_order_release); }

  bool insert(Word handle, const Value& value) {
    const uint32_t slot = claim_for(handle, true);
    if (slot == absent) return false;
    values[slot] = value;
    settle(slot, handle);
    return true;
  }

  void erase(Word handle) {
    if (const uint32_t slot = claim(handle, true); slot != absent) settle(slot, 0);
  }

  std::atomic<uint32_t> deepest;
  alignas(64) std::array<std::atomic<Word>, capacity> keys;
  std::array<Value, capacity> values;

 private:
  static uint32_t bucket_of(Word handle, uint32_t level) {
    return start_of(level) + static_cast<uint32_t>(handle * 0x9e3779b97f4a7c15 >> (64 - bits_of(level))) * ways;
  }

  [[gnu::always_inline]] uint32_t find_in(uint32_t bucket, Word key) const {
    const std::atomic<Word>* first = &keys[bucket];
#pragma GCC unroll 4
    for (uint32_t way = 0; way != ways; ++way) {
      if (first[way].load(std::memory_order_acquire) == key) return bucket + way;
    }
    return absent;
  }

  [[gnu::noinline]] uint32_t find_deeper(Word handle) const {
    uint32_t slot = absent;
    for (uint32_t level = 1; slot == absent && level <= deepest; ++level)
      slot = find_in(bucket_of(handle, level), handle);
    return slot;
  }

  [[gnu::noinline]] uint32_t claim_empty(Word handle, bool is_shared) {
    for (uint32_t level = 0; level < levels; ++level) {
      for (uint32_t known = deepest; known < level;) deepest.compare_exchange_weak(known, level);
      for (uint32_t slot = 0; (slot = find_in(bucket_of(handle, level), 0)) != absent;) {
        if (take(slot, 0, is_shared)) return slot;
      }
    }
    return absent;
  }

  bool take(uint32_t slot, Word expected, bool is_shared) {
    if (is_shared) return keys[slot].compare_exchange_strong(expected, claimed);
    keys[slot].store(claimed, std::memory_order_relaxed);
    return true;
  }
};

}  // namespace rankstack::pmpi
