// Where the latest exceptions were thrown, by the address of each. That address comes round again once the exception
// is gone, so a program that throws and catches keeps to a few of the places.
#pragma once

#include <array>
#include <atomic>

#include "opal/node/safe/request.h"

namespace rankstack::agent {

struct ThrowSites {
  static constexpr size_t capacity = 64;

  struct alignas(64) Slot {
    std::atomic<bool> is_being_written;
    const void* type;
    node::ThrowSite site;
  };

  // `capacity` if it has none.
  size_t slot_of(const void* object) const {
    return std::ranges::find_if(objects,
                                [&](const auto& each) { return each.load(std::memory_order_relaxed) == object; }) -
           objects.begin();
  }

  std::array<std::atomic<const void*>, capacity> objects;
  std::atomic<size_t> next_slot;
  std::array<Slot, capacity> slots;
};

inline ThrowSites throw_sites;

}  // namespace rankstack::agent
