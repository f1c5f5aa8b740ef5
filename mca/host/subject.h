// The process that a component is asked about. Built-in components may look behind the C structure.
#pragma once

#include <rankstack/component.h>

#include "util/process/address_space.h"

namespace rankstack::mca {

struct Subject : rankstack_process {
  Subject(const rankstack_process& facts, const process::AddressSpace& memory)
      : rankstack_process(facts), space(memory) {
    read_memory = [](const rankstack_process* process, uint64_t address, void* into, size_t size) {
      return of(process).space.read(address, into, size);
    };
  }

  static const Subject& of(const rankstack_process* process) { return *static_cast<const Subject*>(process); }

  const process::AddressSpace& space;
};

}  // namespace rankstack::mca
